package jinja

import "fmt"

// origin is a compact Pos: file indexes renderer.files.
type origin struct{ file, line int32 }

func (o origin) where() origin { return o }

// fault unwinds the lexer, parser and evaluator to Render, which adds the
// position. It never leaves the package.
type fault string

func failf(format string, args ...any) { panic(faultf(format, args...)) }

func faultf(format string, args ...any) fault { return fault(fmt.Sprintf(format, args...)) }

// renderer is the state of one Render.
type renderer struct {
	budget
	opts Options

	at    origin   // what is being parsed or evaluated
	calls []origin // of the macros under way, outermost first
	out   *buffer
	last  *rendered // what the latest macro call returned

	files     []string
	templates map[string]*template
	found     map[request]*template
	active    []*template // being run, outermost first
	globals   map[string]any
	growing   []*textBuilder
	undefined undefinedLog
	wanted    map[string]bool
}

// Render renders text, the template named id. An error is always an *Error.
func Render(id, text string, opts Options) (out *Output, err error) {
	r := &renderer{
		opts:      opts,
		templates: map[string]*template{},
		found:     map[request]*template{},
		globals:   map[string]any{},
		wanted:    map[string]bool{},
	}
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case fault:
			out, err = nil, &Error{r.pos(r.at), string(thrown) + r.calledFrom()}
		default:
			panic(thrown)
		}
	}()
	body := r.runModule(r.compile(id, text), nil).body
	out = &Output{Text: body.text, Lines: make([]Pos, len(body.lines)), Undefined: r.undefined.uses, Wanted: r.wanted}
	for i, line := range body.lines {
		out.Lines[i] = r.pos(line)
	}
	return out, nil
}

func (r *renderer) pos(o origin) Pos { return Pos{r.files[o.file], int(o.line)} }

func (r *renderer) place(o origin) string { return fmt.Sprintf("%s:%d", r.files[o.file], o.line) }

// calledFrom ends a message about a line inside a macro, whose cause is often the call.
func (r *renderer) calledFrom() string {
	if len(r.calls) == 0 || r.calls[0] == r.at {
		return ""
	}
	return " (in a macro called from " + r.place(r.calls[0]) + ")"
}

func (r *renderer) eval(e expr, f *frame) any {
	outer := r.at
	r.at = e.where()
	r.descend()
	v := e.eval(r, f)
	r.ascend()
	r.at = outer
	return v
}

func (r *renderer) run(body []stmt, f *frame) {
	outer := r.at
	r.descend()
	for _, s := range body {
		r.at = s.where()
		r.work(1)
		s.exec(r, f)
	}
	r.ascend()
	r.at = outer
}
