package backend

import "strings"

// A SQLFile holds whole statements by name. In the file, each follows a line "-- name: NAME".
type SQLFile map[string]string

// ParseSQL reads an embedded file, and drops its comment lines. It panics if a name is used twice.
func ParseSQL(text string) SQLFile {
	file, name := SQLFile{}, ""
	for line := range strings.Lines(text) {
		if header, ok := strings.CutPrefix(line, "-- name:"); ok {
			name = strings.TrimSpace(header)
			if _, taken := file[name]; taken {
				panic("two SQL statements are named " + name)
			}
			file[name] = ""
		} else if !strings.HasPrefix(strings.TrimSpace(line), "--") {
			file[name] += line
		}
	}
	return file
}

// Statement panics if the file has none of that name. Assign it to a package variable, so that a wrong name fails at start-up.
func (f SQLFile) Statement(name string) string {
	statement := strings.Trim(f[name], "; \t\r\n")
	if statement == "" {
		panic("no SQL statement is named " + name)
	}
	return statement
}
