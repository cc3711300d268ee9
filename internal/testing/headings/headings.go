// Package headings finds the heading of every error and warning that a package can give Terraform, by reading its source.
//
// It starts where a heading leaves this module, at the plugin libraries' `summary` parameters and Summary fields, and follows each
// value back through variables, fields, parameters and results to the constants that it is made of. A value that cannot be followed
// is variable text. A heading with nothing else is an error, so a new way of building one cannot go unnoticed.
package headings

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// Variable stands for the part of a heading that is only known at run time.
const Variable = "NAME"

var (
	formatVerb = regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z]`)
	// subject is the "(web)" or "(n1 and 2 more)" that keeps Terraform from merging warnings.
	subject = regexp.MustCompile(` \([^()]*` + Variable + `[^()]*\)$`)
)

// Find returns the sorted headings of the package in dir and of the module's packages that it imports.
// It leaves out a variable part in parentheses at the end of a heading.
func Find(ctx context.Context, dir string) ([]string, error) {
	p, err := load(ctx, dir)
	if err != nil {
		return nil, err
	}
	t := tracer{flows: flowsOf(p), expanding: map[ast.Expr]bool{}}
	var found []string
	var failures []error
	for _, sink := range t.sinks {
		origins, lost := t.origins(sink)
		if lost != nil {
			failures = append(failures, fmt.Errorf("%s: cannot follow the heading to a constant, because of %s", p.fset.Position(sink.Pos()), p.fset.Position(lost.Pos())))
		}
		for _, origin := range origins {
			found = append(found, t.expand(origin)...)
		}
	}
	return slices.DeleteFunc(unique(found), func(heading string) bool { return heading == "" }), errors.Join(failures...)
}

type tracer struct {
	*flows
	// expanding ends the recursion where a heading is built from the field that it is then stored in.
	expanding map[ast.Expr]bool
}

// origins follows copies back from start, to constants, concatenations and calls of fmt.Sprintf. lost is where it could not go on.
func (t tracer) origins(start ast.Expr) (origins []ast.Expr, lost ast.Expr) {
	seen := map[ast.Expr]bool{}
	for queue := []ast.Expr{start}; len(queue) > 0; queue = queue[1:] {
		e := ast.Unparen(queue[0])
		if seen[e] {
			continue
		}
		seen[e] = true
		if t.info.Types[e].Value != nil || t.parts(e) != nil {
			origins = append(origins, e)
			continue
		}
		sources := t.sources(e)
		if len(sources) == 0 {
			return nil, e
		}
		queue = append(queue, sources...)
	}
	return origins, nil
}

// parts returns what a concatenation or a call of fmt.Sprintf joins, or nil for anything else.
func (t tracer) parts(e ast.Expr) []ast.Expr {
	switch e := e.(type) {
	case *ast.BinaryExpr:
		if e.Op == token.ADD {
			return []ast.Expr{e.X, e.Y}
		}
	case *ast.CallExpr:
		if !t.calls(e, "fmt.Sprintf") || t.info.Types[e.Args[0]].Value == nil {
			return nil
		}
		format := constant.StringVal(t.info.Types[e.Args[0]].Value)
		between := formatVerb.Split(format, -1)
		if len(between) != len(e.Args) || strings.Contains(format, "%[") {
			return nil
		}
		parts := []ast.Expr{t.literal(between[0])}
		for i, arg := range e.Args[1:] {
			parts = append(parts, arg, t.literal(between[i+1]))
		}
		return parts
	}
	return nil
}

// expand returns every text that an origin can be.
func (t tracer) expand(origin ast.Expr) []string {
	if value := t.info.Types[origin].Value; value != nil {
		if value.Kind() != constant.String {
			return []string{Variable}
		}
		return []string{constant.StringVal(value)}
	}
	if t.expanding[origin] {
		return nil
	}
	t.expanding[origin] = true
	defer delete(t.expanding, origin)
	texts := []string{""}
	for _, part := range t.parts(origin) {
		var longer []string
		for _, end := range t.texts(part) {
			for _, start := range texts {
				longer = append(longer, subject.ReplaceAllString(start+end, ""))
			}
		}
		texts = unique(longer)
	}
	return texts
}

func (t tracer) texts(part ast.Expr) (texts []string) {
	origins, lost := t.origins(part)
	if lost != nil {
		return []string{Variable}
	}
	for _, origin := range origins {
		texts = append(texts, t.expand(origin)...)
	}
	return unique(texts)
}

func unique(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}
