package execute

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/seatrial/seatrial/internal/events"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/sh"
	"github.com/seatrial/seatrial/internal/verdict"
	"github.com/seatrial/seatrial/runner/internal/access"
	"github.com/seatrial/seatrial/runner/internal/folder"
	"github.com/seatrial/seatrial/runner/internal/journal"
	"github.com/seatrial/seatrial/runner/internal/plan"
	"github.com/seatrial/seatrial/runner/internal/private"
	"github.com/seatrial/seatrial/underlay"
)

// shortestInherited spares settings that nobody gave to the scenario, such as TOKENIZERS_PARALLELISM=false.
const shortestInherited = 8

// localTry is what the commands of a local step's try start with.
type localTry struct {
	way       *access.Way
	variables map[string]string
	// prelude is shell text that goes ahead of each script.
	prelude string
}

// localFolder holds a folder for each try of a local step that has not ended.
func (e *Executor) localFolder() string {
	dir, _ := filepath.Abs(filepath.Join(private.RunsDir(e.Lab), e.Private.ID, "local")) // the lab has been opened by this path

	return dir
}

func (e *Executor) folderOf(one try) string {
	return filepath.Join(e.localFolder(), fmt.Sprintf("%s-%d", one.key, one.serial))
}

// forgetLocal follows the record of a try's end. Until then a resume may need its artifacts.
func (e *Executor) forgetLocal(ended try) {
	if ended.node.IsLocal() {
		e.Lab.Local().Forget(JobPrefix(ended.key, ended.serial))

		_ = os.RemoveAll(e.folderOf(ended)) // it also goes with the run's private state
	}
}

// beginCleanup notes what cleanup steps are to report, and removes what local steps have left at a crash.
func (e *Executor) beginCleanup(result Outcome) {
	e.beforeCleanup = result

	access.Sweep(e.localFolder())
}

// openLocal gives the try of a local step its way to the lab.
func (a *attempt) openLocal(ctx context.Context) error {
	if !a.node.IsLocal() {
		return nil
	}

	// Planning has refused this, unless the step was known only late.
	if err := a.executor.Plan().CheckLocal(); err != nil {
		return err
	}

	if _, err := os.Stat(a.node.Folder()); err != nil {
		return fmt.Errorf("the folder of the step's file: %w", err)
	}

	a.maskEnvironment()

	spec := a.executor.accessSpec(a.try)
	variables := map[string]string{"SEATRIAL_ARTIFACTS": filepath.Join(spec.Dir, "artifacts")}

	if err := os.MkdirAll(variables["SEATRIAL_ARTIFACTS"], 0o700); err != nil {
		return err
	}

	if a.node.ID.IsCleanup() {
		if err := a.executor.reportSoFar(variables); err != nil {
			return err
		}
	}

	way, err := access.OpenLasting(ctx, a.executor.Lab, spec)
	if err != nil {
		return err
	}

	maps.Copy(variables, way.Variables())

	a.local = &localTry{way: way, variables: variables, prelude: way.Prelude() + "; cd " + sh.Quote(a.node.Folder()) + " || exit 126; "}

	return nil
}

// maskEnvironment hides the credentials that a script inherits, also from a resume that has another environment.
func (a *attempt) maskEnvironment() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if len(value) >= shortestInherited && mask.IsSecret(name, value) {
			a.mask(value)
		}
	}
}

func (a *attempt) closeLocal() {
	if a.local == nil {
		return
	}

	if err := a.local.way.Close(); err != nil {
		a.warn(err.Error())
	}
}

func (e *Executor) accessSpec(one try) access.Spec {
	current := e.Plan()
	spec := access.Spec{Dir: e.folderOf(one), Cluster: access.ClusterOf(current.Scenario.Kubernetes)}

	for _, planned := range current.Underlay.Hosts {
		if current.Forgotten[planned.Name] {
			continue
		}

		// The lab knows which machine a host is, and the plan which roles it has now.
		host := e.hosts[planned.Name]
		described := host.Host
		described.Roles = planned.Roles

		spec.Hosts = append(spec.Hosts, described)

		if host.Off() {
			spec.Off = append(spec.Off, host.Name)
		}
	}

	spec.Outline = e.OutlineHosts(spec.Hosts)

	// A selector that fails here fails again, with its reason, if the script asks for the cluster.
	if section := current.Scenario.Kubernetes; section != nil && !section.Hosts.IsZero() {
		if holders, err := e.selectHosts(one.node, section.Hosts, never); err == nil {
			spec.Cluster.Names = names(holders.hosts)
		}
	}

	return spec
}

// reportSoFar writes the run's summary as it stands, and adds the variables that tell a cleanup step of it.
func (e *Executor) reportSoFar(variables map[string]string) error {
	outcome := e.beforeCleanup
	if e.Work.Err() != nil {
		outcome = Stopped(e.Work)
	}

	if !outcome.Status.Bad() {
		outcome = Passed
	}

	status := journal.Ask(e.Journal, func(state *events.State) events.Status {
		return verdict.Of(verdict.SoFar(state, outcome.Status, outcome.Message)).Status
	})

	dir, err := filepath.Abs(e.Dir)

	variables["SEATRIAL_STATUS"] = string(status)
	variables["SEATRIAL_RUN_DIR"] = dir

	return errors.Join(err, folder.WriteSummarySoFar(e.Dir, outcome.Status, e.Plan().Secrets.String(outcome.Message)))
}

// localHosts returns what an action that needs no hosts runs on.
func (a *attempt) localHosts() []*underlay.Host {
	if a.local == nil {
		return nil
	}

	return []*underlay.Host{a.executor.Lab.Local()}
}

func (a *attempt) isLocal(host *underlay.Host) bool {
	return a.local != nil && (host == nil || host == a.executor.Lab.Local())
}

func (a *attempt) localValues() map[string]string {
	values := a.executor.visibleValues(a.node, "")
	maps.Copy(values, a.local.variables)

	return values
}

// placed makes a command on the runner's machine start in the step's folder.
func (a *attempt) placed(host *underlay.Host, command underlay.Command) underlay.Command {
	switch {
	case !a.isLocal(host):
	case command.Shell == "":
		command.Script = a.local.prelude + command.Script
	default:
		command.Shell = sh.Join("/bin/sh", "-c", a.local.prelude+`exec "$@"`, "sh") + " " + command.Shell
	}

	return command
}

// admitLocal tries the conditions that are the runner's machine's to answer.
func (a *attempt) admitLocal(ctx context.Context) (Outcome, error) {
	if a.local == nil || a.executor.hasFailedOn(a.node, "") {
		return admitted, nil
	}

	outcome, err := a.askConditions(ctx, a.executor.Lab.Local())
	if outcome == admitted {
		return admitted, err
	}

	return judgeSkips(a.node, []Outcome{outcome}, outcome), err
}

// isAskedOf reports whether it is for this host to answer a condition.
func (a *attempt) isAskedOf(condition *plan.Node, host *underlay.Host) bool {
	return a.node.AsksLocally(condition) == a.isLocal(host)
}
