// Package text formats figures and users' names for people: units, widths, escapes and suggestions.
package text
