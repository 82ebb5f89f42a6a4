package counters

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

const arithmeticsObject = "/arithmetics"

// An arithmetic is /arithmetics/OPERATION@NAME,NAME,...
type arithmetic struct {
	name      string
	operation operation
	operands  []expression
}

// An operation makes one number of several, and may change them as it does.
type operation struct {
	apply     func([]*big.Float) *big.Float // nil for no result
	unit      func([]unit) (unit, error)
	needsAll  bool // it has no result while an operand selects nothing
	needsPair bool
}

var operations = map[string]operation{
	"add":      {apply: fold((*big.Float).Add), unit: commonUnit},
	"subtract": {apply: fold((*big.Float).Sub), unit: commonUnit, needsAll: true, needsPair: true},
	"multiply": {apply: fold((*big.Float).Mul), unit: productUnit(+1), needsAll: true},
	"divide":   {apply: quotient, unit: productUnit(-1), needsAll: true, needsPair: true},
	"mean":     {apply: meanOf, unit: commonUnit},
	"variance": {apply: varianceOf, unit: squaredUnit},
	"median":   {apply: medianOf, unit: commonUnit},
	"min":      {apply: func(x []*big.Float) *big.Float { return slices.MinFunc(x, (*big.Float).Cmp) }, unit: commonUnit},
	"max":      {apply: func(x []*big.Float) *big.Float { return slices.MaxFunc(x, (*big.Float).Cmp) }, unit: commonUnit},
	"count":    {apply: func(x []*big.Float) *big.Float { return number(int64(len(x))) }, unit: func([]unit) (unit, error) { return unit{}, nil }},
}

func (p *parser) parseArithmetic(name string, nesting int) (expression, error) {
	head, list, _ := strings.Cut(name, "@")
	typeName, instanceText, err := cutInstance(head)
	if err != nil {
		return nil, err
	}
	if in, err := parseInstance(instanceText); err != nil || in.level != levelProcess || in.locality > 0 {
		return nil, errors.New("/arithmetics takes no instance; give one to each operand")
	}
	word := strings.TrimPrefix(typeName, arithmeticsObject+"/")
	op, known := operations[word]
	if !known {
		return nil, fmt.Errorf("there is no such operation; the nearest is %s/%s",
			arithmeticsObject, text.Nearest(word, slices.Sorted(maps.Keys(operations))))
	}
	a := &arithmetic{name: name, operation: op}
	for more := true; more; {
		var text string
		if text, list, more, err = cutOperand(list); err != nil {
			return nil, err
		}
		operand, err := p.parse(text, nesting)
		if err != nil {
			return nil, err
		}
		a.operands = append(a.operands, operand)
	}
	if op.needsPair && len(a.operands) < 2 && !strings.ContainsAny(name, "*?[") {
		return nil, errNeedsPair
	}
	return a, nil
}

const (
	errNoQuotient absence = "it divides by 0"
	errTooLarge   absence = "it is too large for a float64"
)

var errNeedsPair = errors.New("the operation needs at least two counters")

// cutOperand returns the first operand of a list, without the braces that may
// be around it. An /arithmetics without them takes the rest of the list.
func cutOperand(list string) (operand, rest string, more bool, err error) {
	bare := strings.TrimPrefix(list, "/counters")
	if hasObject(bare, arithmeticsObject) {
		return list, "", false, nil
	}
	open, end := 0, 0
	for ; end < len(list) && open >= 0; end++ {
		switch list[end] {
		case '\\':
			end++
		case '{':
			open++
		case '}':
			open--
		case ',':
			isParameter := hasObject(bare, statisticsObject) && end+1 < len(list) && '0' <= list[end+1] && list[end+1] <= '9'
			more = open == 0 && !isParameter
		}
		if more {
			rest = list[end+1:]
			break
		}
	}
	operand = list[:min(end, len(list))]
	if strings.HasPrefix(operand, "{") && strings.HasSuffix(operand, "}") {
		operand = operand[1 : len(operand)-1]
	}
	switch {
	case open != 0:
		return "", "", false, errors.New(`the braces of an operand do not match; in the name of a lock or a task, write them as \x7b and \x7d`)
	case !strings.HasPrefix(operand, "/"):
		return "", "", false, fmt.Errorf("the operand %s is no counter's name; the form is /arithmetics/add@NAME,NAME", text.Quote(operand))
	}
	return operand, rest, more, nil
}

// evaluate takes each total without its parts, so that nothing counts twice.
func (a *arithmetic) evaluate(v view, _ depth) (outcome, error) {
	var all outcome
	for _, operand := range a.operands {
		found, err := operand.evaluate(v, totalsOnly)
		if err != nil {
			return outcome{}, err
		}
		all.terms, all.absent = append(all.terms, found.terms...), cmp.Or(all.absent, found.absent)
		if len(found.terms) == 0 {
			all.unmatched = found.unmatched
		}
	}
	if all.absent != nil || len(all.terms) == 0 || a.operation.needsAll && all.unmatched != nil {
		return outcome{absent: all.absent, unmatched: all.unmatched}, nil
	}
	if a.operation.needsPair && len(all.terms) < 2 {
		return outcome{absent: absence(errNeedsPair.Error() + ", and its operand selects one")}, nil
	}
	values, units, err := inLikeUnits(all.terms)
	if err != nil {
		return outcome{}, err
	}
	result := derivedTerm(v, a.name)
	if result.factors, err = a.operation.unit(units); err != nil {
		return outcome{}, err
	}
	result.Unit = result.factors.String()
	value := a.operation.apply(values)
	if value == nil {
		return outcome{absent: errNoQuotient}, nil
	}
	if whole, accuracy := value.Int64(); accuracy == big.Exact && value.IsInt() {
		result.Sample = result.WithInt(whole)
	} else if result.Value, _ = value.Float64(); math.IsInf(result.Value, 0) {
		return outcome{absent: errTooLarge}, nil
	}
	return outcome{terms: []term{result}}, nil
}

// number has enough bits that whole results of whole operands are exact.
func number(n int64) *big.Float { return new(big.Float).SetPrec(192).SetInt64(n) }

// inLikeUnits returns the figures, with seconds as nanoseconds and percents as
// hundredths if the finer unit is among them too.
func inLikeUnits(terms []term) (values []*big.Float, units []unit, err error) {
	present := unit{}
	for i := range terms {
		t := &terms[i]
		if t.Histogram != nil {
			return nil, nil, errNotANumber
		}
		whole, isWhole := t.Int()
		value := number(whole)
		if !isWhole {
			value.SetFloat64(t.Value)
		}
		values, units = append(values, value), append(units, t.unit())
		maps.Copy(present, units[i])
	}
	for coarse, fine := range finerUnits {
		for i, u := range units {
			power := u[coarse]
			if power == 0 || present[fine.name] == 0 {
				continue
			}
			u.multiply(unit{coarse: -1, fine.name: 1}, power)
			// In float64, so that 2.5e-6 s is 2500 ns and not what its binary fraction gives.
			value, _ := values[i].Float64()
			if value *= math.Pow(float64(fine.ratio), float64(power)); math.IsInf(value, 0) || math.IsNaN(value) {
				return nil, nil, errTooLarge
			}
			values[i].SetFloat64(value)
		}
	}
	return values, units, nil
}

func commonUnit(units []unit) (unit, error) {
	for _, other := range units {
		if !maps.Equal(other, units[0]) {
			return nil, fmt.Errorf("its operands have different units, [%s] and [%s]", units[0], other)
		}
	}
	return units[0], nil
}

func squaredUnit(units []unit) (unit, error) {
	common, err := commonUnit(units)
	squared := unit{}
	squared.multiply(common, 2)
	return squared, err
}

func productUnit(power int) func([]unit) (unit, error) {
	return func(units []unit) (unit, error) {
		for _, other := range units[1:] {
			units[0].multiply(other, power)
		}
		return units[0], nil
	}
}

func fold(step func(result, a, b *big.Float) *big.Float) func([]*big.Float) *big.Float {
	return func(x []*big.Float) *big.Float {
		result := new(big.Float).Copy(x[0])
		for _, next := range x[1:] {
			step(result, result, next)
		}
		return result
	}
}

func quotient(x []*big.Float) *big.Float {
	divisor := fold((*big.Float).Mul)(x[1:])
	if divisor.Sign() == 0 {
		return nil
	}
	return divisor.Quo(x[0], divisor)
}

func meanOf(x []*big.Float) *big.Float {
	total := fold((*big.Float).Add)(x)
	return total.Quo(total, number(int64(len(x))))
}

func varianceOf(x []*big.Float) *big.Float {
	middle := meanOf(x)
	for _, value := range x {
		value.Sub(value, middle).Mul(value, value)
	}
	return meanOf(x)
}

func medianOf(x []*big.Float) *big.Float {
	slices.SortFunc(x, (*big.Float).Cmp)
	return meanOf(x[(len(x)-1)/2 : len(x)/2+1])
}
