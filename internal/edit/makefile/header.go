package makefile

import (
	"cmp"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/afero"
)

const defaultHeader = "hack/boilerplate.go.txt"

var fixedYear = regexp.MustCompile(`(?m)^YEAR\s*[:?]?=\s*(\d+)\s*$`)

// headerFile returns the licence header that the deepcopy files get, or nothing.
func headerFile(fs afero.Fs, all string) string {
	path := firstGroup(deepcopyHeader, all)
	if path == "" && strings.Contains(all, "object:headerFile=") { // named by a variable
		path = defaultHeader
	}
	if exists, _ := afero.Exists(fs, path); path == "" || !exists {
		return ""
	}
	return path
}

func headerFlags(fs afero.Fs, all string) string {
	path := headerFile(fs, all)
	if path == "" {
		return ""
	}
	flags := " --header=$(wildcard " + path + ")"
	if year := firstGroup(deepcopyYear, all); year != "" {
		flags += " --year=" + year
	}
	return flags
}

// Header returns the text that `make applyconfigurations` starts each file with.
func Header(fs afero.Fs) (string, error) {
	_, all, err := readAll(fs)
	path := headerFile(fs, all)
	if err != nil || path == "" {
		return "", err
	}
	year := firstGroup(deepcopyYear, all)
	if strings.HasPrefix(year, "$") {
		year = cmp.Or(os.Getenv("YEAR"), firstGroup(fixedYear, all), strconv.Itoa(time.Now().Year()))
	}
	header, err := afero.ReadFile(fs, path)
	return strings.ReplaceAll(string(header), " YEAR", " "+year), err
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
