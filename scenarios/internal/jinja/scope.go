package jinja

// Jinja2 binds names when it compiles. A scope is the template, a macro, or the
// body of a for, with, filter or set block; an if is none. A name that a scope
// assigns anywhere is its own throughout, and starts with the enclosing scope's
// value. If no enclosing scope mentions it, it starts with the context's value,
// unless the first mention is an unconditional assignment: then it starts undefined.

// start says what a variable holds when its scope is entered.
type start int

const (
	fromContext start = iota
	unset
	fromOuter
)

type variable struct {
	name     string
	start    start
	assigned bool
	param    bool
	outer    address // for fromOuter
}

// address finds a variable: so many frames up, then by index.
type address struct{ up, slot int }

type scope struct {
	parent    *scope
	children  []*scope
	variables []variable
	slots     map[string]int
	reads     []*nameExpr
	branches  int // how many ifs the parser is inside
}

func newScope(parent *scope) *scope {
	s := &scope{parent: parent, slots: map[string]int{}}
	if parent != nil {
		parent.children = append(parent.children, s)
	}
	return s
}

func (s *scope) mention(name string, first start) *variable {
	slot, known := s.slots[name]
	if !known {
		slot = len(s.variables)
		s.slots[name] = slot
		s.variables = append(s.variables, variable{name: name, start: first})
	}
	return &s.variables[slot]
}

func (s *scope) read(e *nameExpr) {
	s.mention(e.name, fromContext)
	s.reads = append(s.reads, e)
}

func (s *scope) assign(name string) {
	first := unset
	if s.branches > 0 {
		first = fromContext
	}
	s.mention(name, first).assigned = true
}

func (s *scope) declare(param string) {
	v := s.mention(param, unset)
	v.start, v.assigned, v.param = unset, true, true
}

func (s *scope) find(name string) (address, bool) {
	for up := 0; s != nil; s, up = s.parent, up+1 {
		if slot, ok := s.slots[name]; ok {
			return address{up, slot}, true
		}
	}
	return address{}, false
}

// bind gives each read its address, once the whole template is parsed.
func (s *scope) bind(r *renderer, depth int) {
	r.work((len(s.variables) + len(s.reads)) * depth)
	mentioned := s.variables
	s.variables = nil
	clear(s.slots)
	for _, v := range mentioned {
		if outer, ok := s.parent.find(v.name); ok && !v.param {
			if !v.assigned {
				continue
			}
			v.start, v.outer = fromOuter, outer
		}
		s.slots[v.name] = len(s.variables)
		s.variables = append(s.variables, v)
	}
	for _, e := range s.reads {
		e.address, _ = s.find(e.name)

		if s.mayComeFromContext(e.address) {
			r.wanted[e.name] = true
		}
	}
	for _, child := range s.children {
		child.bind(r, depth+1)
	}
	s.reads, s.children = nil, nil
}

func (s *scope) mayComeFromContext(a address) bool {
	for range a.up {
		s = s.parent
	}

	v := s.variables[a.slot]
	if v.start == fromOuter {
		return s.parent.mayComeFromContext(v.outer)
	}

	return v.start == fromContext
}

func (s *scope) assignedNames() (names []string) {
	for ; s != nil; s = s.parent {
		for _, v := range s.variables {
			if v.assigned {
				names = append(names, v.name)
			}
		}
	}
	return names
}
