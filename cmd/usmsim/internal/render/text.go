package render

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A textWriter writes lines and tables for a terminal. Its methods return no errors, because the buffer keeps the
// first one for Flush.
type textWriter struct {
	out   *bufio.Writer
	width int // In columns.
}

func newTextWriter(w io.Writer) *textWriter {
	return &textWriter{out: bufio.NewWriter(w), width: textWidth(os.Stdout)}
}

// linef writes one line, with its control characters escaped.
func (w *textWriter) linef(format string, args ...any) {
	fmt.Fprintln(w.out, Printable(fmt.Sprintf(format, args...)))
}

func (w *textWriter) blankLine() { fmt.Fprintln(w.out) }

// table writes a table after a blank line.
func (w *textWriter) table(t table) {
	w.blankLine()
	_ = t.write(w.out)
}

func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// A grouping collects the names of which the same thing is true, so that it is said once for all of them.
type grouping[Key comparable] struct {
	keys  []Key // In the order in which they were first added.
	names map[Key][]string
}

func (g *grouping[Key]) add(key Key, name string) {
	if g.names == nil {
		g.names = map[Key][]string{}
	}
	if g.names[key] == nil {
		g.keys = append(g.keys, key)
	}
	if !slices.Contains(g.names[key], name) {
		g.names[key] = append(g.names[key], name)
	}
}

// list returns the names under one key, separated by commas.
func (g *grouping[Key]) list(key Key) string { return strings.Join(g.names[key], ", ") }

func listAnd(items []string) string { return joinLast(items, " and ") }

func listOr(items []string) string { return joinLast(items, " or ") }

func joinLast(items []string, last string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + last + items[len(items)-1]
}
