package headings

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// program is the type-checked source of some of this module's packages.
type program struct {
	fset  *token.FileSet
	info  *types.Info
	files []*ast.File
	own   map[string]*types.Package
	// compiled imports all other packages.
	compiled types.Importer
}

func (p *program) Import(path string) (*types.Package, error) {
	if own := p.own[path]; own != nil {
		return own, nil
	}
	return p.compiled.Import(path)
}

// load checks the package in dir, and those of the module that it imports, so that they share their objects.
func load(ctx context.Context, dir string) (*program, error) {
	var stderr bytes.Buffer
	list := exec.CommandContext(ctx, "go", "list", "-deps", "-export", "-json=ImportPath,Dir,GoFiles,Export,Module")
	// Without cgo, as the provider is built, so that the build cache already has its dependencies.
	list.Dir, list.Stderr, list.Env = dir, &stderr, append(os.Environ(), "CGO_ENABLED=0")
	out, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w: %s", err, &stderr)
	}
	p := &program{fset: token.NewFileSet(), own: map[string]*types.Package{}, info: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
	}}
	exports := map[string]string{}
	p.compiled = importer.ForCompiler(p.fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	// A package is listed after all that it imports.
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var listed struct {
			ImportPath, Dir, Export string
			GoFiles                 []string
			Module                  struct{ Main bool }
		}
		if err := packages.Decode(&listed); err != nil {
			return nil, err
		}
		if !listed.Module.Main {
			exports[listed.ImportPath] = listed.Export
			continue
		}
		files := make([]*ast.File, len(listed.GoFiles))
		for i, name := range listed.GoFiles {
			if files[i], err = parser.ParseFile(p.fset, filepath.Join(listed.Dir, name), nil, parser.SkipObjectResolution); err != nil {
				return nil, err
			}
		}
		if p.own[listed.ImportPath], err = (&types.Config{Importer: p}).Check(listed.ImportPath, p.fset, files, p.info); err != nil {
			return nil, err
		}
		p.files = append(p.files, files...)
	}
	return p, nil
}

// object returns what a name or a selector refers to. All instances of a generic declaration are one object.
func (p *program) object(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		return p.object(e.Sel)
	case *ast.Ident:
		switch object := p.info.ObjectOf(e).(type) {
		case *types.Var:
			return object.Origin()
		case *types.Func:
			return object.Origin()
		}
	}
	return nil
}

func (p *program) calls(call *ast.CallExpr, name string) bool {
	callee, ok := p.object(call.Fun).(*types.Func)
	return ok && callee.FullName() == name
}

// literal returns an expression for a text that the source does not spell out.
func (p *program) literal(text string) ast.Expr {
	e := &ast.BasicLit{Kind: token.STRING}
	p.info.Types[e] = types.TypeAndValue{Type: types.Typ[types.String], Value: constant.MakeString(text)}
	return e
}
