package shellscript

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// isTest holds for a statement that is run for its status alone.
func isTest(statement *syntax.Stmt) bool {
	if statement.Negated {
		return true
	}

	switch command := statement.Cmd.(type) {
	case *syntax.TestClause:
		return true
	case *syntax.BinaryCmd:
		if isAndOr(statement) {
			return isTest(command.Y) && (command.Op == syntax.AndStmt || !isAndOr(command.X))
		}
		return isTest(command.Y) || isFiltered(statement) && isTest(command.X)
	}

	switch command := commandOf(statement); command.name {
	case "test", "[", "false", "cmp":
		return true
	case "grep", "egrep", "fgrep":
		return command.hasFlag("q", "--quiet", "--silent") || isSilenced(statement)
	case "systemctl":
		return slices.Contains(command.args, "is-active")
	case "nc":
		return command.hasFlag("z")
	case "curl":
		return command.hasFlag("f", "--fail") && (isSilenced(statement) || slices.Contains(command.args, "/dev/null"))
	case "diff", "getent", "id", "ls", "mountpoint", "pgrep", "pidof", "ping", "stat", "which":
		return isSilenced(statement)
	}

	return false
}

func isSilenced(statement *syntax.Stmt) bool {
	return slices.ContainsFunc(statement.Redirs, func(redirect *syntax.Redirect) bool {
		isOutput := redirect.N == nil || redirect.N.Value == "1"
		return isOutput && literal(redirect.Word.Parts) == "/dev/null"
	})
}

// isAndOr holds for a && b and a || b, where set -e acts on b alone.
func isAndOr(statement *syntax.Stmt) bool {
	return isJoinedBy(statement, syntax.AndStmt) || isJoinedBy(statement, syntax.OrStmt)
}

func isJoinedBy(statement *syntax.Stmt, operator syntax.BinCmdOperator) bool {
	command, isBinary := statement.Cmd.(*syntax.BinaryCmd)

	return isBinary && command.Op == operator
}

// isFiltered holds for a pipeline that ends in a filter.
func isFiltered(statement *syntax.Stmt) bool {
	command, isBinary := statement.Cmd.(*syntax.BinaryCmd)

	return isBinary && !isAndOr(statement) && commandOf(command.Y).isFilter()
}

// lastOf returns the statement that gives a block or a loop its status.
func lastOf(statement *syntax.Stmt) *syntax.Stmt {
	var body []*syntax.Stmt

	switch command := statement.Cmd.(type) {
	case *syntax.Block:
		body = command.Stmts
	case *syntax.ForClause:
		body = command.Do
	}

	if len(body) == 0 || statement.Negated {
		return statement
	}

	return lastOf(body[len(body)-1])
}

// opensFile holds for a redirection that can fail, which may be the very thing that is checked.
func opensFile(redirect *syntax.Redirect) bool {
	switch redirect.Op {
	case syntax.DplIn, syntax.DplOut, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return false
	default:
		target := literal(redirect.Word.Parts)
		return !strings.HasPrefix(target, "/dev/std") && target != "/dev/null"
	}
}

// demandsValue holds for a command with ${NAME:?}, which ends the script if there is none.
func demandsValue(statement *syntax.Stmt) bool {
	switch statement.Cmd.(type) {
	case *syntax.CallExpr, *syntax.DeclClause, *syntax.TestClause:
	default:
		return false
	}

	return contains(statement, func(node syntax.Node) bool {
		parameter, expands := node.(*syntax.ParamExp)
		return expands && parameter.Exp != nil && (parameter.Exp.Op == syntax.ErrorUnset || parameter.Exp.Op == syntax.ErrorUnsetOrNull)
	})
}

// readsStatus holds for a statement that may look at the status of the one before.
func readsStatus(statement *syntax.Stmt) bool {
	command := commandOf(statement)
	passesOn := (command.name == "exit" || command.name == "return") && len(command.args) == 0

	return passesOn || contains(statement, func(node syntax.Node) bool {
		return isParameter(node, "?") || isParameter(node, "PIPESTATUS")
	})
}

func isParameter(node syntax.Node, name string) bool {
	parameter, expands := node.(*syntax.ParamExp)

	return expands && parameter.Param != nil && parameter.Param.Value == name
}

func calls(within syntax.Node, name string) bool {
	return contains(within, func(node syntax.Node) bool {
		statement, isStatement := node.(*syntax.Stmt)
		return isStatement && commandOf(statement).name == name
	})
}

func contains(within syntax.Node, wanted func(syntax.Node) bool) bool {
	for node := range syntax.Preorder(within) {
		if wanted(node) {
			return true
		}
	}

	return false
}
