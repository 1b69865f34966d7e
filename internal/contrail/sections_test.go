package contrail_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/contrail"
)

func TestADeadSupervisordIsAProblemInAnySection(t *testing.T) {
	const (
		good   = "== Contrail Control ==\ncontrail-control  active\n"
		socket = "unix:///var/run/supervisord_some_part.sockno   \n"
	)

	for _, title := range []string{"Database", "Web UI", "Support Services", "Kube Manager", "Config Database", "Storage"} {
		heading := "== Contrail " + title + " ==\n"

		for name, section := range map[string]string{
			"no socket":                heading + socket,
			"no socket, and a service": heading + "contrail-database: active\n\n" + socket,
			"no socket, called active": heading + "supervisor-some-part: active\n" + socket,
			"no socket, and inactive":  heading + "supervisor-some-part: inactive\n" + socket,
			"a socket that refuses":    heading,
			"and called active":        heading + "supervisor-some-part: active\n",
		} {
			for _, output := range []string{good + section, section + good} {
				assert.Len(t, judge(contrail.Rules{}, output).Problems, 1, "%s: %s", title, name)
			}
		}
	}

	assertProblems(t, judge(contrail.Rules{}, good+socket), "n1: control/supervisor-some-part: inactive")
	assertProblems(t, judge(contrail.Rules{Ignore: []string{"supervisor-some-part"}}, good+socket))
	assertProblems(t, judge(contrail.Rules{Ignore: []string{"webui/*"}}, good+"== Contrail Web UI ==\n"))
}

func TestAPodThatTheScriptDoesNotKnowHasAnEmptySection(t *testing.T) {
	const output = "Pod    Service  Original Name  State    Status\n%-7sproxy    proxy          running  Up\n" +
		"== Contrail %[1]s ==\n== Contrail control ==\ndns: active"

	assertProblems(t, judge(contrail.Rules{}, fmt.Sprintf(output, "extra")))
	assert.False(t, judge(contrail.Rules{}, fmt.Sprintf(output, "webui")).Healthy)
}

func TestServicesThatMayRunWithoutAnElection(t *testing.T) {
	for _, name := range []string{"== Contrail kubernetes ==\nkube-manager", "== Contrail vcenter ==\nplugin"} {
		active := name + ": active"
		backup := name + ": backup"

		assertProblems(t, judge(contrail.Rules{}, active, backup))
		assert.Len(t, judge(contrail.Rules{}, backup, backup).Problems, 2)
		assert.Len(t, judge(contrail.Rules{}, active, active, backup).Problems, 2)

		everywhere := judge(contrail.Rules{}, active, active)
		assertProblems(t, everywhere)
		assert.Len(t, everywhere.Warnings, 1)
	}

	assert.False(t, judge(contrail.Rules{}, "schema: active", "schema: active").Healthy)
}

func TestRequireKnowsEachReleasesSpelling(t *testing.T) {
	for _, test := range []struct{ section, service, is, isNot string }{
		{"Config", "contrail-api@0", "contrail-api", "analytics/api"},
		{"Kube Manager", "contrail-kube-manager", "kubernetes/kube-manager", "config/kube-manager"},
		{"Config Database", "contrail-database", "config-database/cassandra", "database/cassandra"},
		{"Web UI", "contrail-webui", "webui/web", "webui/job"},
		{"Web UI", "contrail-webui-middleware", "webui/job", "webui/web"},
		{"database", "cassandra", "contrail-database", "contrail-database-nodemgr"},
		{"config-database", "rabbitmq", "rabbitmq-server", "config/*"},
		{"Support Services", "zookeeper", "config-database/zookeeper", "database/zookeeper"},
		{"database", "query-engine", "analytics/query-engine", "analytics/*"},
	} {
		output := fmt.Sprintf("== Contrail %s ==\n%s: active", test.section, test.service)

		assertProblems(t, judge(contrail.Rules{Require: []string{test.is}}, output))
		assertProblems(t, judge(contrail.Rules{Require: []string{test.isNot}}, output), "n1: "+test.isNot+": missing")
	}
}

func TestAServiceThatIsNotInstalled(t *testing.T) {
	installed := func(name, state, boot string) string { return fmt.Sprintf("%-30s%-20s%s\n", name+":", state, boot) }
	absent := func(name string) string { return fmt.Sprintf("%-30sinactive (disabled on boot)\n", name+":") }
	good := installed("contrail-collector", "active", "")

	verdict := judge(contrail.Rules{}, good+absent("contrail-topology"))
	assertProblems(t, verdict)
	assert.Equal(t, []string{"n1: contrail-topology is not installed"}, verdict.Warnings)

	assertProblems(t, judge(contrail.Rules{Require: []string{"topology"}}, good+absent("contrail-topology")), "n1: topology: missing")
	assertProblems(t, judge(contrail.Rules{}, good+absent("contrail-api")), "n1: contrail-api: inactive (it is not installed)")
	assertProblems(t, judge(contrail.Rules{}, good+installed("kafka", "inactive", " (disabled on boot)")), "n1: kafka: inactive")

	// 3.x prints the same for a service that is installed and stopped.
	assertProblems(t, judge(contrail.Rules{}, "contrail-collector  active\n"+absent("kafka")), "n1: kafka: inactive")
}
