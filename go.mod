module github.com/spindle/spindle

go 1.26.0
