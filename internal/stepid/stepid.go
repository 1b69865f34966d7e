// Package stepid is a step's place in its scenario, such as "7.2", "7.finally.1" or "verify.3".
package stepid

import (
	"strconv"
	"strings"
)

// The phases of a run.
const (
	Steps     = "steps"
	Verify    = "verify"
	Scenarios = "scenarios"
	OnFailure = "on_failure"
	Finally   = "finally"
)

// Phases lists the phases in the order in which they run.
var Phases = []string{Steps, Verify, Scenarios, OnFailure, Finally}

// ID is a step's place. The zero value is no step.
type ID string

// List is a phase, or the steps or the finally of a group.
type List string

// Phase returns the list of a phase's own steps.
func Phase(name string) List {
	if name == Steps {
		return ""
	}

	return List(name + ".")
}

// At returns the id of the step at an index, which counts from 0.
func (l List) At(index int) ID { return ID(string(l) + strconv.Itoa(index+1)) }

// Steps returns the list of a group's steps.
func (id ID) Steps() List { return List(id + ".") }

// Finally returns the list of a group's finally.
func (id ID) Finally() List { return List(id + "." + Finally + ".") }

// List returns the list that the step stands in.
func (id ID) List() List { return List(id[:strings.LastIndexByte(string(id), '.')+1]) }

// Parent returns the group that holds the step, or "" for a phase's own step.
func (id ID) Parent() ID {
	parent := strings.TrimSuffix(string(id.List()), ".")
	parent = strings.TrimSuffix(parent, "."+Finally)

	if !strings.ContainsAny(parent, "0123456789") {
		return ""
	}

	return ID(parent)
}

// Holds reports whether the other step is inside this group, at any depth.
func (id ID) Holds(other ID) bool { return strings.HasPrefix(string(other), string(id.Steps())) }

// IsCleanup reports whether the step is in on_failure or in any finally.
func (id ID) IsCleanup() bool {
	return strings.HasPrefix(string(id), OnFailure) || strings.Contains(string(id), Finally)
}

// Scenario returns the Gherkin Scenario, or the Go test, that the step belongs to, or "".
func (id ID) Scenario() ID {
	if !strings.HasPrefix(string(id), string(Phase(Scenarios))) {
		return ""
	}

	for id.Parent() != "" {
		id = id.Parent()
	}

	return id
}
