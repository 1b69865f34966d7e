package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/plain"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/kube/internal/expect"
)

const (
	mostObjectsListed = 50
	longestValue      = 200
)

// wantedCondition has no kind where the step asks for none.
type wantedCondition struct{ kind, status string }

func parseCondition(text string) (wantedCondition, error) {
	kind, status, hasStatus := strings.Cut(text, "=")
	if !hasStatus {
		status = "True"
	}

	isStatus := slices.Contains([]string{"true", "false", "unknown"}, strings.ToLower(status))
	if !isStatus || hasStatus && kind == "" || strings.ContainsAny(kind, " !,") {
		return wantedCondition{}, fmt.Errorf("expected a condition such as Ready or Degraded=False, found %q", text)
	}

	return wantedCondition{kind, status}, nil
}

// objectJudge holds objects against what a step asks of them.
type objectJudge struct {
	*objects
	condition  wantedCondition
	expression *expect.Expression
	masked     func(text string) string
}

type objectVerdict struct {
	summary string
	met     bool
	// inTheWay has a line for each object that does not pass.
	inTheWay []string
	table    steps.Table
}

func (v *objectVerdict) failure() error {
	if v.met {
		return nil
	}

	lines := append([]string{v.summary}, v.inTheWay[:min(len(v.inTheWay), mostObjectsListed)]...)
	if more := len(v.inTheWay) - mostObjectsListed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}

	return errors.New(strings.Join(lines, "\n  "))
}

func (j objectJudge) judge(ctx context.Context, found []kube.Object) *objectVerdict {
	verdict := &objectVerdict{table: steps.Table{Title: j.describe(), Columns: []string{"Object", "Found"}}}

	var good, bad []steps.Row

	for i := range found {
		object := &found[i]

		if object.GetDeletionTimestamp() != nil && !j.Absent {
			continue
		}

		passes, seen := j.judgeOne(ctx, object)
		row := steps.Row{Cells: []string{object.Label(), seen}, Bad: !passes}

		if passes {
			good = append(good, row)
		} else {
			bad = append(bad, row)
			verdict.inTheWay = append(verdict.inTheWay, object.Label()+": "+seen)
		}
	}

	rows := slices.Concat(bad, good)
	verdict.table.Rows = rows[:min(len(rows), mostObjectsListed)]
	verdict.table.Omitted = len(rows) - len(verdict.table.Rows)

	least := cmp.Or(j.Min, 1)

	switch {
	case j.Absent:
		verdict.met = len(rows) == 0
		verdict.summary = fmt.Sprintf("expected no %s, found %d", j.describe(), len(rows))
	case len(rows) < least:
		verdict.summary = fmt.Sprintf("expected at least %d %s, found %d", least, j.describe(), len(rows))
	default:
		verdict.met = len(bad) == 0
		verdict.summary = fmt.Sprintf("%d of %d %s%s", len(good), len(rows), j.describe(), j.demand())
	}

	return verdict
}

func (j objectJudge) demand() string {
	var demands []string

	if j.Condition != "" {
		demands = append(demands, " have the condition "+j.Condition)
	}

	if j.Expect != "" {
		demands = append(demands, " meet "+plain.Line(j.masked(j.Expect), longestValue))
	}

	return cmp.Or(strings.Join(demands, " and"), " exist")
}

// judgeOne also says what it saw.
func (j objectJudge) judgeOne(ctx context.Context, object *kube.Object) (passes bool, seen string) {
	switch {
	case j.Absent && object.GetDeletionTimestamp() != nil:
		return false, object.Lingering()
	case j.Absent:
		return false, "it exists"
	}

	var parts []string

	passes = true

	if j.condition.kind != "" {
		passes, seen = j.judgeCondition(object)
		parts = append(parts, seen)
	}

	if j.expression != nil {
		holds, err := j.expression.Holds(ctx, object.Object)
		passes = passes && holds

		for _, field := range j.expression.Fields {
			parts = append(parts, field.String()+" is "+j.show(object, field))
		}

		// An error can quote a value.
		if err != nil && object.IsSecret() {
			err = errors.New("the expression could not be evaluated")
		}

		if err != nil {
			parts = append(parts, plain.Line(j.masked(err.Error()), longestValue))
		}
	}

	return passes, cmp.Or(strings.Join(parts, "; "), "it exists")
}

func (j objectJudge) judgeCondition(object *kube.Object) (passes bool, seen string) {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "conditions")
	conditions, _ := value.([]any)

	var others []string

	for _, item := range conditions {
		condition, _ := item.(map[string]any)
		kind, _ := condition["type"].(string)
		status, _ := condition["status"].(string)

		if !strings.EqualFold(kind, j.condition.kind) {
			others = append(others, kind+"="+status)

			continue
		}

		seen = kind + " is " + status

		for _, key := range []string{"reason", "message"} {
			if text, _ := condition[key].(string); text != "" {
				seen += ": " + plain.Line(j.masked(text), longestValue)
			}
		}

		if observed, known := observedGeneration(object, condition); known && observed < object.GetGeneration() {
			return false, fmt.Sprintf("%s; that is of generation %d, and the object is at %d", seen, observed, object.GetGeneration())
		}

		return strings.EqualFold(status, j.condition.status), seen
	}

	if others == nil {
		return false, "it has no conditions"
	}

	return false, fmt.Sprintf("it has no condition %s, only %s", j.condition.kind, plain.Some(others, 8))
}

// observedGeneration tells which spec a condition is about.
func observedGeneration(object *kube.Object, condition map[string]any) (int64, bool) {
	// A pod's conditions keep their generation until they change.
	if observed, known := condition["observedGeneration"].(int64); known && object.GetKind() != "Pod" {
		return observed, true
	}

	observed, known, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")

	return observed, known
}

func (j objectJudge) show(object *kube.Object, field expect.Field) string {
	_, found := field.In(object.Object)
	if !found {
		return "missing"
	}

	if object.IsSecret() && !isPublicInSecret(field) {
		return "hidden"
	}

	// What marks a text as a secret may lie above or beside it.
	clean, _ := j.withoutSecrets("", object.Object).(map[string]any)
	value, _ := field.In(clean)

	text, _ := json.Marshal(value) // it came from JSON

	return plain.Line(string(text), longestValue)
}

// isPublicInSecret leaves out the annotations too, where kubectl keeps a copy of the data.
func isPublicInSecret(field expect.Field) bool {
	isMetadata := len(field) > 1 && field[0] == "metadata" && field[1] != "annotations"

	return isMetadata || len(field) == 1 && field[0] == "type"
}

// withoutSecrets masks each text before it is quoted and cut. It also hides what a key, or a variable's name, calls a secret.
func (j objectJudge) withoutSecrets(key string, value any) any {
	switch value := value.(type) {
	case string:
		if mask.IsSecretName(key) || key == corev1.LastAppliedConfigAnnotation {
			return "***"
		}

		return j.masked(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = j.withoutSecrets(key, item)
		}

		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, item := range value {
			if name == "value" && mask.IsSecretName(key) {
				fields[name] = j.withoutSecrets(key, item)
			} else {
				fields[name] = j.withoutSecrets(name, item)
			}
		}

		if name, _ := value["name"].(string); mask.IsSecretName(name) && value["value"] != nil {
			fields["value"] = "***"
		}

		return fields
	default:
		return value
	}
}
