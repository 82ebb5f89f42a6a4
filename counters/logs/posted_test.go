package logs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/counters/logs"
)

// The layouts are those of HPX's manual and issue tracker; the figures are made up.
func TestLayoutsThatPeoplePost(t *testing.T) {
	names := strings.NewReplacer("/TASKS", tasks, "/IDLE", idle, "TASKS", tasks[1:], "IDLE", idle[1:])
	for layout, text := range map[string]string{
		"tenths of a percent":    "fib(20) == 6765\nelapsed time: 2.01 [s]\n/TASKS,1,2.5,[s],70\n/IDLE,1,2.5,[s],895,[0.1%]\n",
		"whole percent":          "/TASKS,1,2.5,[s],70\n/IDLE,1,2.5,[s],89.5,[%]\n",
		"after a table":          "Localities,Threads,Time,Points,Parts,Steps\n1,   16,  2.4, 100,  10,  45\n/TASKS,1,2.5,[s],70\n/IDLE,1,2.5,[s],8950,[0.01%]\n",
		"after a table of five":  "Threads,Time,Points,Parts,Steps\n2,  2.4, 100, 10, 45\n/TASKS,1,2.5,[s],70\n/IDLE,1,2.5,[s],8950,[0.01%]\n",
		"after bare numbers":     "2, 2.4, 100\n/TASKS,1,2.5,[s],70\n/IDLE,1,2.5,[s],8950,[0.01%]\n",
		"before a table":         "/TASKS,1,2.5,[s],70\n/IDLE,1,2.5,[s],8950,[0.01%]\nOS-threads,Tasks\n2,500\n",
		"no first slash":         "TASKS,1,2.5,[s],70\nIDLE,1,2.5,[s],8950,[0.01%]\n",
		"units without a comma":  "/TASKS,1,2.5[s],70\n/IDLE,1,2.5[s],895[0.1%]\n",
		"spaces":                 "/TASKS, 1, 2.5 [s], 70\n/IDLE, 1, 2.5, [s], 8950, [0.01%]\n",
		"backticks":              "`/TASKS,1,2.5,[s],70`\n``/IDLE,1,2.5,[s],8950,[0.01%]``",
		"a fence":                "```text\n/TASKS,1,2.5,[s],70\n/IDLE,1,2.5,[s],8950,[0.01%]```\n",
		"within a sentence":      "I get `/TASKS,1,2.5,[s],70`, and then /IDLE,1,2.5,[s],8950,[0.01%]. Why?\n",
		"lines run together":     "hello world /TASKS,1,2.5,[s],70 /IDLE,1,2.5,[s],8950,[0.01%]\n",
		"a list":                 "- /TASKS,1,2.5,[s],70\n2. **/IDLE,1,2.5,[s],8950,[0.01%]** <-- too high\n",
		"a table of Markdown":    "| run | line |\n|---|---|\n| 1 | /TASKS,1,2.5,[s],70 |\n| 1 | /IDLE,1,2.5,[s],8950,[0.01%] |\n",
		"HTML":                   "<pre>/TASKS,1,2.5,[s],70<br>\n/IDLE,1,2.5,[s],8950,[0.01%]</pre>\n",
		"mpirun --tag-output":    "[1,0]<stdout>:/TASKS,1,2.5,[s],70\n[1,0]<stdout>:/IDLE,1,2.5,[s],8950,[0.01%]\n",
		"srun --label":           " 0: TASKS,1,2.5,[s],70\n 0: IDLE,1,2.5,[s],8950,[0.01%]\n",
		"grep":                   "/home/me/out.txt:7:/TASKS,1,2.5,[s],70\n/home/me/out.txt:8:/IDLE,1,2.5,[s],8950,[0.01%]\n",
		"an unfinished line":     "working.../TASKS,1,2.5,[s],70\n/IDLE,1,2.5,[s],8950,[0.01%]done\n",
		"every field in quotes":  `"/TASKS","1","2.5","[s]","70"` + "\n" + `"/IDLE","1","2.5","[s]","8950","[0.01%]"` + "\n",
		"from a spreadsheet":     "/TASKS,,1.0,2.5,[s],70.0,\n/IDLE,,1.0,2.5,[s],8950.0,[0.01%]\n",
		"each line in one cell":  `"/TASKS,1,2.5,[s],70"` + "\n" + `"/IDLE,1,2.5,[s],8950,[0.01%]"` + "\n",
		"CSV in backticks":       "`/TASKS,/IDLE`\n`70,8950`\n",
		"CSV behind time stamps": "12:00:01 /TASKS,/IDLE\n12:00:02 70,8950\n",
		"CSV without slashes":    "TASKS,IDLE\n70,8950\n",
		"CSV as it was typed":    strings.ReplaceAll(tasks+","+idle, "#0", "#*") + "\n70,8950\n",
	} {
		t.Run(layout, func(t *testing.T) {
			log := read(t, names.Replace(text))
			assert.Empty(t, log.Problems)
			require.Equal(t, [][][]float64{{{70, 8950}}}, values(log))
			figures := log.Runs[0].Readings[0].Figures
			assert.Equal(t, []string{tasks, idle}, []string{figures[0].Name, figures[1].Name})
		})
	}
}

func TestOnlyTheCatalogsCountersAreConverted(t *testing.T) {
	log := read(t, busy+",1,1,[s],2.5,[ms]\n/user{locality#0/total}/delay,1,1,[s],2.5,[ms]\n")
	assert.Equal(t, [][][]float64{{{2.5e6, 2.5}}}, values(log))
	assert.Equal(t, "ns", log.Runs[0].Readings[0].Figures[0].Unit)
}

func TestLocalitiesHaveClocksOfTheirOwn(t *testing.T) {
	var text string
	for locality, seconds := range []float64{37.4, 53.1, 29.5} {
		text += fmt.Sprintf("/agas{locality#%d/total}/count/bind,1,%g[s],%[1]d\n", locality, seconds)
	}
	assert.Equal(t, [][][]float64{{{0, 1, 2}}, {{0, 1, 2}}}, values(read(t, text+"again:\n"+text)))
}

func TestARecordIsFoundWhereverItStands(t *testing.T) {
	prose := rapid.StringMatching("[a-z0-9 :.,<>|*`()/-]{0,30}")
	rapid.Check(t, func(t *rapid.T) {
		want := snapshot(1, sample(busy, rapid.Int64().Draw(t, "value"), "ns"))[0]
		log, err := logs.Read(strings.NewReader(prose.Draw(t, "before") + " " + want.String() + " " + prose.Draw(t, "after") + "\n"))
		require.NoError(t, err)
		require.Equal(t, want, log.Runs[0].Readings[0].Figures[0].Sample)
	})
}
