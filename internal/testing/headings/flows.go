package headings

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// flows says what is stored where, whatever the order of the statements. A map or a slice stands for its elements.
type flows struct {
	*program
	// stored is by variable, field, parameter and result.
	stored map[types.Object][]ast.Expr
	// closures are the function literals that variables are declared with.
	closures map[types.Object]*ast.FuncLit
	// methods is by name.
	methods map[string][]*types.Func
	// sinks are the values that become the summary of a diagnostic.
	sinks []ast.Expr
}

// opaque is a value that cannot be followed.
func opaque(at ast.Node) ast.Expr { return &ast.BadExpr{From: at.Pos(), To: at.End()} }

// result is the i-th value of a call that has several.
type result struct {
	*ast.CallExpr
	i int
}

func flowsOf(p *program) *flows {
	f := &flows{program: p, stored: map[types.Object][]ast.Expr{}, closures: map[types.Object]*ast.FuncLit{}, methods: map[string][]*types.Func{}}
	for _, object := range p.info.Defs {
		if method, ok := object.(*types.Func); ok && method.Signature().Recv() != nil {
			f.methods[method.Name()] = append(f.methods[method.Name()], method)
		}
	}
	for _, file := range p.files {
		ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
			f.record(n, stack)
			return true
		})
	}
	return f
}

func (f *flows) record(n ast.Node, stack []ast.Node) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			value := nth(n.Rhs, i, len(n.Lhs))
			if closure, ok := value.(*ast.FuncLit); ok && n.Tok == token.DEFINE {
				f.closures[f.object(target)] = closure
			}
			if n.Tok != token.DEFINE && n.Tok != token.ASSIGN {
				value = opaque(n)
			}
			f.assign(target, value)
		}
	case *ast.ValueSpec:
		for i, name := range n.Names {
			if len(n.Values) == 0 {
				f.assign(name, f.literal(""))
			} else {
				f.assign(name, nth(n.Values, i, len(n.Names)))
			}
		}
	case *ast.RangeStmt:
		f.assign(n.Key, opaque(n))
		f.assign(n.Value, n.X)
	case *ast.UnaryExpr:
		if n.Op == token.AND {
			f.assign(n.X, opaque(n))
		}
	case *ast.CompositeLit:
		f.recordFields(n)
	case *ast.ReturnStmt:
		f.recordReturn(n, stack)
	case *ast.Ident:
		f.recordUse(n, stack)
	case *ast.FuncDecl:
		if n.Recv != nil && n.Name.Name == "Summary" {
			// The type may implement diag.Diagnostic.
			f.sinks = append(f.sinks, &ast.CallExpr{Fun: n.Name})
		}
	}
}

// nth returns the i-th of count values.
func nth(values []ast.Expr, i, count int) ast.Expr {
	if len(values) == count {
		return values[i]
	}
	if call, ok := values[0].(*ast.CallExpr); ok && len(values) == 1 {
		return result{call, i}
	}
	if i == 0 {
		return values[0]
	}
	return opaque(values[0])
}

func (f *flows) assign(target, value ast.Expr) {
	if element, ok := target.(*ast.IndexExpr); ok {
		target = element.X
	}
	if variable, ok := f.object(target).(*types.Var); ok {
		f.store(variable, value)
	}
}

func (f *flows) store(variable *types.Var, value ast.Expr) {
	variable = variable.Origin()
	f.stored[variable] = append(f.stored[variable], value)
	if from := variable.Pkg(); from != nil && strings.HasPrefix(from.Path(), "github.com/hashicorp/terraform-plugin-") && strings.EqualFold(variable.Name(), "summary") &&
		// function.Definition has a Summary too, which is documentation.
		!strings.HasSuffix(from.Path(), "/function") {
		f.sinks = append(f.sinks, value)
	}
}

func (f *flows) recordFields(literal *ast.CompositeLit) {
	typ := f.info.TypeOf(literal).Underlying()
	if pointer, ok := typ.(*types.Pointer); ok {
		typ = pointer.Elem().Underlying()
	}
	fields, ok := typ.(*types.Struct)
	if !ok {
		return
	}
	for i, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			f.assign(pair.Key, pair.Value)
		} else {
			f.store(fields.Field(i), element)
		}
	}
}

func (f *flows) recordReturn(n *ast.ReturnStmt, stack []ast.Node) {
	var signature *types.Signature
	for _, outer := range stack {
		switch outer := outer.(type) {
		case *ast.FuncDecl:
			signature = f.info.TypeOf(outer.Name).(*types.Signature)
		case *ast.FuncLit:
			signature = f.info.TypeOf(outer).(*types.Signature)
		}
	}
	for i := 0; i < signature.Results().Len() && len(n.Results) > 0; i++ {
		f.store(signature.Results().At(i), nth(n.Results, i, signature.Results().Len()))
	}
}

// recordUse stores a call's arguments in the parameters. A function that is used as a value can be given anything.
func (f *flows) recordUse(name *ast.Ident, stack []ast.Node) {
	signature := f.signature(name)
	if signature == nil || f.info.Uses[name] == nil {
		return
	}
	var use ast.Expr = name
	if selector, ok := stack[len(stack)-1].(*ast.SelectorExpr); ok {
		use, stack = selector, stack[:len(stack)-1]
	}
	call, ok := stack[len(stack)-1].(*ast.CallExpr)
	for _, callee := range append(f.implementations(name), signature) {
		for i := range callee.Params().Len() {
			value := opaque(use)
			if ok && call.Fun == use && i < len(call.Args) && (!callee.Variadic() || i < callee.Params().Len()-1) {
				value = call.Args[i]
			}
			f.store(callee.Params().At(i), value)
		}
	}
}

// signature returns that of a function or a closure, with the parameters and results that its body uses.
func (f *flows) signature(e ast.Expr) *types.Signature {
	object := f.object(e)
	if function, ok := object.(*types.Func); ok {
		return function.Signature()
	}
	if closure := f.closures[object]; closure != nil {
		return f.info.TypeOf(closure).(*types.Signature)
	}
	return nil
}

// implementations returns the methods that a call through an interface may reach.
func (f *flows) implementations(name *ast.Ident) (methods []*types.Signature) {
	receiver := f.signature(name).Recv()
	if receiver == nil || !types.IsInterface(receiver.Type()) {
		return nil
	}
	for _, method := range f.methods[name.Name] {
		if types.Identical(method.Type(), f.signature(name)) {
			methods = append(methods, method.Signature())
		}
	}
	return methods
}

// sources returns the expressions whose value e can be a copy of, or none if they are not known.
func (f *flows) sources(e ast.Expr) (sources []ast.Expr) {
	switch e := e.(type) {
	case *ast.Ident, *ast.SelectorExpr:
		if object := f.object(e); object != nil && object.Pkg() != nil && f.own[object.Pkg().Path()] != nil {
			return f.stored[object]
		}
	case *ast.IndexExpr:
		return []ast.Expr{e.X}
	case *ast.CompositeLit:
		for _, element := range e.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				element = pair.Value
			}
			sources = append(sources, element)
		}
	case *ast.CallExpr:
		if f.info.Types[e.Fun].IsType() || f.calls(e, "cmp.Or") {
			return e.Args
		}
		return []ast.Expr{result{e, 0}}
	case result:
		if signature := f.signature(e.Fun); signature != nil {
			return f.stored[signature.Results().At(e.i)]
		}
	}
	return sources
}
