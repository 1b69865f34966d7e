package shellscript

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// flow follows exit statuses through a script.
type flow struct {
	options
	functions map[string]ending
	// lastFails says whether $? can be other than 0 here.
	lastFails bool
	// opaque is set by what can do anything, such as eval.
	opaque bool
	// lost describes the first test whose answer is thrown away.
	lost string
}

// scope is what surrounds a statement.
type scope struct {
	// guarded says that its status is asked for, as by if or &&. set -e does not act there.
	guarded bool
	// decides says that its status becomes the script's.
	decides bool
}

var guarded = scope{guarded: true}

func (f *flow) list(statements []*syntax.Stmt, in scope) ending {
	result := ending{why: "the script has no command"}

	for i, statement := range statements {
		isLast := i == len(statements)-1
		end := f.statement(statement, scope{guarded: in.guarded, decides: in.decides && isLast})

		end.exits = end.exits || result.exits
		result = end

		if commandOf(statement).name == "exit" {
			break
		}
		if !isLast && !readsStatus(statements[i+1]) {
			f.noteIfLost(statement, in)
		}
	}

	return result
}

func (f *flow) statement(statement *syntax.Stmt, in scope) ending {
	inner := in
	inner.guarded = in.guarded || statement.Negated

	end := f.command(statement, inner)
	if statement.Negated || slices.ContainsFunc(statement.Redirs, opensFile) || demandsValue(statement) {
		end.fails = true
	}
	if statement.Background {
		end = never(statement, "& leaves the command in the background, where its exit code is lost; wait for it by its process id")
	}

	if end.fails && f.errexit && !inner.guarded && !isAndOr(statement) {
		end.exits = true
	}
	end.exits = end.exits || demandsValue(statement)
	f.lastFails = end.fails

	return end
}

func (f *flow) command(statement *syntax.Stmt, in scope) ending {
	switch command := statement.Cmd.(type) {
	case nil:
		return never(statement, "there is no command")
	case *syntax.CallExpr:
		return f.call(statement, command)
	case *syntax.BinaryCmd:
		return f.binary(command, in)
	case *syntax.Block:
		return f.list(command.Stmts, in)
	case *syntax.Subshell:
		return f.subshell(command.Stmts, in)
	case *syntax.IfClause:
		return f.choice(command, in)
	case *syntax.CaseClause:
		return f.cases(command, in)
	case *syntax.ForClause:
		return f.loop(command, command.Do, in)
	case *syntax.WhileClause:
		return f.while(command, in)
	case *syntax.FuncDecl:
		return f.declare(command)
	case *syntax.DeclClause:
		return never(command, "%s exits 0 whatever a command in its value does; assign the value first", command.Variant.Value)
	case *syntax.TimeClause:
		if command.Stmt != nil {
			return f.statement(command.Stmt, in)
		}
	}

	return ending{fails: true}
}

// perhaps is a list that may not run, so an option that it turns off may still be on.
func (f *flow) perhaps(statements []*syntax.Stmt, in scope) ending {
	before := f.options
	end := f.list(statements, in)

	f.errexit = f.errexit || before.errexit
	f.pipefail = f.pipefail || before.pipefail

	return end
}

// subshell is a list whose exit and options stay its own.
func (f *flow) subshell(statements []*syntax.Stmt, in scope) ending {
	outer := f.options
	end := f.list(statements, in)
	f.options = outer

	return ending{fails: end.mayFail(), why: end.why}
}

func (f *flow) binary(command *syntax.BinaryCmd, in scope) ending {
	if command.Op != syntax.AndStmt && command.Op != syntax.OrStmt {
		return f.pipeline(command)
	}

	left := f.statement(command.X, guarded)
	right := f.perhaps([]*syntax.Stmt{command.Y}, in)
	if command.Op == syntax.AndStmt {
		return either(right, left)
	}

	if !left.fails {
		return left
	}
	if !right.mayFail() {
		right = never(command.Y, "what follows || exits 0, which hides the failure before it; end it with exit 1, or remove it")
	}
	right.exits = right.exits || left.exits

	return right
}

func (f *flow) pipeline(command *syntax.BinaryCmd) ending {
	left := f.subshell([]*syntax.Stmt{command.X}, guarded)
	right := f.subshell([]*syntax.Stmt{command.Y}, scope{})

	last := commandOf(command.Y)
	_, redefined := f.functions[last.name]
	if last.isFilter() && !redefined {
		right = never(command.Y, "the pipeline has the exit code of %s, which hides a failure before it; "+
			"use set -o pipefail in bash, or expect.stdout", last.name)
	}

	right.fails = right.fails || f.pipefail && left.fails

	return right
}

func (f *flow) choice(clause *syntax.IfClause, in scope) ending {
	var condition ending
	if len(clause.Cond) > 0 {
		condition = f.perhaps(clause.Cond, guarded)
		f.lastFails = false
	}

	end := f.perhaps(clause.Then, in)
	if clause.Else != nil {
		f.lastFails = true
		end = either(end, f.choice(clause.Else, in))
	}

	end.exits = end.exits || condition.exits
	end.why = onLine(clause, "every branch of the if exits 0; end the bad one with exit 1")

	return end
}

func (f *flow) cases(clause *syntax.CaseClause, in scope) ending {
	end := never(clause, "every branch of the case exits 0; end the bad one with exit 1")

	before := f.lastFails
	for _, item := range clause.Items {
		f.lastFails = before
		end = either(end, f.perhaps(item.Stmts, in))
	}

	return end
}

func (f *flow) while(clause *syntax.WhileClause, in scope) ending {
	condition := f.list(clause.Cond, guarded)

	readsLines := len(clause.Cond) > 0 && commandOf(clause.Cond[0]).name == "read"
	if readsLines {
		return f.loop(clause, clause.Do, in)
	}

	// A loop that waits for something fails by the step's timeout.
	return either(ending{exits: true}, either(condition, f.list(clause.Do, in)))
}

func (f *flow) loop(clause syntax.Node, body []*syntax.Stmt, in scope) ending {
	// A round starts from the options and the status that the one before it left.
	first := f.options
	f.lastFails = true
	end := f.list(body, scope{guarded: in.guarded})
	f.opaque = f.opaque || f.options != first

	onlyLastCounts := in.decides && end.fails && !end.exits && !calls(clause, "break")
	if onlyLastCounts {
		f.lose(onLine(clause, "only the last round of the loop decides this check; use set -e, or || exit 1"))
	}
	if !end.mayFail() {
		end = never(clause, "the loop exits 0 whatever its rounds found; let a failure end with exit 1")
	}

	return end
}

// declare judges a function once, for all its calls.
func (f *flow) declare(function *syntax.FuncDecl) ending {
	if function.Name == nil {
		return ending{fails: true}
	}

	f.lastFails = true
	end := f.perhaps([]*syntax.Stmt{function.Body}, guarded)

	// Its status depends on the options at each call.
	end.fails = true
	f.functions[function.Name.Value] = end

	return never(function, "a function is defined and not called")
}

func (f *flow) lose(what string) {
	if f.lost == "" {
		f.lost = what
	}
}

// noteIfLost is for a statement after which the script goes on without a look at $?.
func (f *flow) noteIfLost(statement *syntax.Stmt, in scope) {
	test := lastOf(statement)
	if in.guarded || !isTest(test) {
		return
	}

	switch {
	case !f.errexit:
		f.lose(onLine(test, "the answer of the test is thrown away, since the script goes on; start it with set -e, or add || exit 1"))
	case test.Negated:
		f.lose(onLine(test, "the answer of the test is thrown away, since set -e does not act on a command after !; add || exit 1"))
	case isJoinedBy(test, syntax.AndStmt):
		f.lose(onLine(test, "a failure before && is thrown away, since set -e does not act on it; give each test a line"))
	case isFiltered(test) && !f.pipefail:
		f.lose(onLine(test, "the answer of the test is thrown away in a pipeline; use set -o pipefail in bash"))
	}
}
