package shell

import (
	"context"
	"strings"

	"github.com/seatrial/seatrial/internal/pattern"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/harvest"
	"github.com/seatrial/seatrial/underlay"
)

func localKind() steps.Kind {
	return steps.Kind{
		Key: "local", Flat: true,
		New: func() steps.Action { return &localCommand{Expect: expectation{Stdout: pattern.NotGiven}} },
		Sentences: []steps.Sentence{
			{Text: `I run "{local}" locally`},
			{Text: `I run "{local}" locally, keeping the output as "{capture}"`},
			{Text: `I run this locally`, DocString: "local"},
		},
		Doc: "Runs a script once on the runner's machine, in the folder of its file, with variables that lead ssh, Ansible, kubectl and Helm to the lab. " +
			"It needs no hosts, and is judged, timed and resumed as `cmd` is. A rehearsal refuses it without `--allow-local`. " +
			"[Your own tools](tools.md) has the variables.",
		Example: `- local: ansible-playbook site.yml
- local: scp -F "$SEATRIAL_SSH_CONFIG" ctl01:/etc/hosts "$SEATRIAL_ARTIFACTS"
- local: pytest --junitxml="$SEATRIAL_ARTIFACTS/report.xml"
  junit: $SEATRIAL_ARTIFACTS/report.xml`,
	}
}

// localCommand has the keys of a command that make sense on the runner's machine.
type localCommand struct {
	Local   string            `yaml:"local" required:"true" as:"shell" doc:"The script."`
	Env     map[string]string `yaml:"env" as:"value" doc:"Variables for the script, beside the runner's own. A value is text, {env: NAME} or {file: PATH}; the last two are masked."`
	Shell   string            `yaml:"shell" as:"shell" doc:"A command that runs the script as a file, such as bash -eu or python3."`
	Expect  expectation       `yaml:"expect" doc:"What counts as a pass."`
	FailOn  []string          `yaml:"fail_on" as:"shell" doc:"Regular expressions, or the presets of cmd, that fail a script whose exit code is 0."`
	Capture string            `yaml:"capture" doc:"Keep the standard output, less its final newlines, under this name. At most 64 KiB."`
	Inputs  []string          `yaml:"inputs" as:"path" doc:"All the files, folders or globs that the script reads. With them, --reuse can start at a checkpoint after the step."`

	harvest.Keys `yaml:",inline"`

	command command
}

func (l *localCommand) Scope() steps.Scope { return steps.Cluster }
func (l *localCommand) Script() string     { return l.Local }
func (l *localCommand) Summary() string    { return (&command{Cmd: l.Local}).Summary() }

// RunsLocally has the runner hand Run its own machine as the one host.
func (l *localCommand) RunsLocally() {}

func (l *localCommand) Condition(script string) underlay.Command { return l.command.Condition(script) }

func (l *localCommand) Review(r steps.Review) {
	if strings.TrimSpace(l.Local) == "" {
		r.Errorf("local", "local: expected a script, found only spaces")

		return
	}

	for _, path := range l.Inputs {
		r.NeedFile("inputs", "", path)
	}

	l.command = command{Cmd: l.Local, Env: l.Env, Shell: l.Shell, Expect: l.Expect, FailOn: l.FailOn, Capture: l.Capture, Keys: l.Keys}
	l.command.Review(r)
}

func (l *localCommand) Run(ctx context.Context, env *steps.Env) error {
	artifacts, err := env.Value("SEATRIAL_ARTIFACTS")
	if err != nil {
		return err
	}

	return l.command.runIn(ctx, env, artifacts)
}
