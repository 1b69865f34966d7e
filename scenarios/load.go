package scenarios

import (
	"cmp"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/decode"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/mask"
)

// Options is what loading takes from outside the file.
type Options struct {
	// Underlay is a file that replaces the scenario's own underlay.
	Underlay string
	// Lab is the underlay of a lab that is up, and replaces any other.
	Lab *Underlay
	// Driver replaces every host's driver.
	Driver string
	// Drivers holds the drivers' specs by name. A name that it lacks has that of [BuiltinDriver].
	Drivers map[string]DriverSpec
	// Machines names, by host, the machine that each host with any_of has got.
	Machines map[string]string
	// ChooseCell is asked where the file has a matrix, and returns the index of the cell to load.
	// Each cell is a list of KEY=VALUE. Without it, a matrix of several cells is an error.
	ChooseCell func(cells [][]string) (int, error)
	// Vars are NAME=VALUE, and win over VarFiles.
	Vars, VarFiles []string
	// TakenSubnets, if set, returns the subnets that pools must avoid. It is asked only for
	// VMs and a pool, maybe twice, and gets an underlay that has no addresses yet.
	TakenSubnets func(u *Underlay) []netip.Prefix
	// KeyFile holds the key of fuel-devops hosts and of config.underlay.ssh_keys, and is made when
	// first needed. Without it nothing is written, and templates get a placeholder.
	KeyFile string
	// LookupEnv defaults to the process's environment.
	LookupEnv func(name string) (string, bool)
	// Problems gets all that is wrong, and Secrets all that must be masked. Either may be nil.
	// Without Problems, a file that has an error gives no result.
	Problems *diag.List
	Secrets  *mask.Set
}

// file is the top of a scenario.
type file struct {
	Version     int              `yaml:"version" min:"1" max:"1" doc:"The version of the format: 1."`
	Name        string           `yaml:"name" doc:"Names the runs and the lab. Default: the file's name."`
	Description string           `yaml:"description" doc:"Free text for the reader."`
	Params      map[string]param `yaml:"params" doc:"The values that the file takes, by name. It then refuses any other. Plain YAML, read before the file is rendered."`
	Matrix      decode.Value     `yaml:"matrix" as:"matrix" doc:"Lists of values, by name. Each combination that exclude leaves is a run of its own. Plain YAML, read before the file is rendered."`
	Sentence    []string         `yaml:"sentence" doc:"Makes the file's steps a Gherkin sentence, in which {name} stands for a param. Plain YAML."`
	Sentences   []string         `yaml:"sentences" doc:"Files, or globs, whose sentences the features on this deployment may use."`
	Underlay    decode.Value     `yaml:"underlay" as:"underlay" doc:"The hosts and networks, or the path of a file that holds them."`
	Kubernetes  *Kubernetes      `yaml:"kubernetes" doc:"How the cluster's API is reached."`
	Secrets     []string         `yaml:"secrets" doc:"Environment variables and --var names whose values are masked."`
	Collect     []Collect        `yaml:"collect" doc:"Paths on the hosts to add to the diagnostics of a failure."`
	Deadline    time.Duration    `yaml:"deadline" min:"1" doc:"The limit for bring-up, steps and verify together."`
	Defaults    decode.Value     `yaml:"defaults" as:"defaults" doc:"Options for every action, in includes and groups too."`
	Steps       decode.Value     `yaml:"steps" as:"steps" doc:"Run in order. The first failure ends them."`
	Verify      decode.Value     `yaml:"verify" as:"steps" doc:"Run once the steps have passed. All run, even after one fails."`
	OnFailure   decode.Value     `yaml:"on_failure" as:"steps" doc:"Run after a failure, while the lab is still up."`
	Finally     decode.Value     `yaml:"finally" as:"steps" doc:"Always run, also after SIGINT, SIGTERM or the deadline."`
	Faults      decode.Value     `yaml:"faults" as:"steps" doc:"Steps that each break the lab, for seatrial prove. Default: derived from the underlay. A run leaves them alone."`
}

// Grammar returns values of the structs that a file is decoded into, by their
// part in it, for the schema and the reference.
func Grammar() map[string]any {
	return map[string]any{"scenario": file{}, "underlay": underlayLayer{}, "step": StepOptions{}, "group": group{}, "defaults": defaultKeys}
}

type loader struct {
	Options
	// keyed names the drivers that have keys of their own.
	keyed  []string
	budget *decode.Budget
	texts  map[string]string
	vars   map[string]any
	// origins says where each of vars was given.
	origins map[string]origin
	// params are the top file's, and declared holds those of each file.
	params   params
	declared map[string]params
	// wanted has the names that the file being read, and what it includes, take from outside.
	wanted, wantedByUnderlay map[string]bool
	// broken holds the files that could not be rendered, since a limit can take a second to reach each time.
	broken map[string]bool
	// resolved holds where each path leads on disk.
	resolved map[string]string

	underlay *Underlay
	// logins is the underlay's hosts as templates see them.
	logins []any
	key    *keyPair
	// pooled names the hosts that get addresses from their networks even where they are not created.
	pooled map[string]bool

	// including is the chain of files down to the one being read.
	including       []string
	included        []string
	steps, includes int
}

func newLoader(options Options) *loader {
	if options.LookupEnv == nil {
		options.LookupEnv = os.LookupEnv
	}
	if options.Problems == nil {
		options.Problems = &diag.List{}
	}
	if options.Secrets == nil {
		options.Secrets = &mask.Set{}
	}
	l := &loader{Options: options, keyed: keyedDrivers(options.Drivers), budget: &decode.Budget{}, texts: map[string]string{}, vars: map[string]any{}, broken: map[string]bool{}, resolved: map[string]string{}}
	l.key, l.pooled = placeholderKey(), map[string]bool{}
	l.origins = map[string]origin{}
	l.declared = map[string]params{}
	l.wanted = map[string]bool{}
	l.wantedByUnderlay = map[string]bool{}
	l.loadVars()
	return l
}

func (l *loader) decoder() *decode.Decoder {
	return &decode.Decoder{Problems: l.Problems, Secrets: l.Secrets, LookupEnv: l.LookupEnv, Unneeded: l.unneeded}
}

// unneeded holds for the passwords of real things, which a rehearsal never reaches.
func (l *loader) unneeded(path string) bool {
	return l.Driver != "" && (strings.Contains(path, "bmc.") || strings.Contains(path, "jump.") || !l.rehearsedAs().Virtual && strings.Contains(path, "ssh."))
}

// Load reads a scenario, an underlay, or step files that run one after another.
// It returns as much as it could read, or nil; options.Problems says whether that is sound.
func Load(paths []string, options Options) *Scenario {
	l := newLoader(options)
	scenario := l.load(paths)

	if l.failedUnheard(options) {
		return nil
	}

	return scenario
}

// failedUnheard reports an error that the caller cannot learn of, and so must not get half a result with.
func (l *loader) failedUnheard(given Options) bool {
	return given.Problems == nil && l.Problems.Err() != nil
}

func (l *loader) load(paths []string) *Scenario {
	if len(paths) == 0 {
		l.Problems.Errorf(Position{}, "expected a file to load, found none")
		return nil
	}
	path := paths[0]
	s := &Scenario{Name: baseName(path), Path: path}
	defer func() { l.checkGivenValues(path, s.Secrets) }()

	root, ok := l.top(path)
	if !ok {
		return nil
	}
	s.Vars = l.givenVars()
	l.including = []string{path}
	switch {
	case root.IsList():
		s.Form, s.Steps = StepFile, l.stepList("", root, nil)
	case isUnderlay(root):
		s.Form = UnderlayFile
		l.setUnderlay(l.loadUnderlay(root, path))
		s.Name = l.underlay.Name
	case root.IsMapping():
		l.scenario(s, root)
	default:
		l.decoder().Mismatch("", root, "a scenario, a list of steps or an underlay")
		return nil
	}
	if l.budget.Spent {
		return nil
	}
	if s.Includes = l.included; len(paths) > 1 {
		l.chain(s, paths[1:])
	}
	if s.Underlay = l.underlay; s.Underlay == nil && l.Driver != "" {
		s.Underlay = l.impliedUnderlay(s)
	}
	return s
}

// ReadStep reads one step in YAML that is no template, as written at a place. options.Lab is its underlay.
func ReadStep(text string, at Position, options Options) (Step, bool) {
	l := newLoader(options)
	if l.Lab != nil {
		l.setUnderlay(l.Lab)
	}

	step, ok := l.readStep(text, at)

	return step, ok && !l.failedUnheard(options)
}

func (l *loader) readStep(text string, at Position) (Step, bool) {
	source := &decode.Source{File: at.File, Dir: absolute(filepath.Dir(at.File)), Lines: []Position{at}}
	value, ok := decode.Parse(text, source, l.budget, l.Problems)
	if ok && value.IsMapping() {
		return l.step(value, nil), true
	} else if ok {
		l.decoder().Mismatch("", value, "a step, such as {cmd: uptime, hosts: all}")
	}
	return Step{}, false
}

// chain makes each step file a group, as an include would.
func (l *loader) chain(s *Scenario, more []string) {
	s.Steps = []Step{{Source: Position{File: s.Path, Line: 1}, Group: true, Steps: s.Steps}}
	for _, path := range more {
		l.including = []string{path}
		file := Step{Source: Position{File: path, Line: 1}, Group: true}
		file.Steps, file.Reload = l.reloadable(func(l *loader) []Step {
			root, ok := l.document(path, Position{}, nil)
			if ok && root.IsList() && s.Form == StepFile {
				return l.stepList("", root, nil)
			} else if ok {
				l.Problems.Errorf(root.Position(), "only step files can be run as one, and %s and %s are not both bare lists", s.Path, path)
			}
			return nil
		})
		s.Steps = append(s.Steps, file)
	}
}

// Render returns a file's text after Jinja.
func Render(path string, options Options) (string, bool) {
	l := newLoader(options)
	problems := l.Problems
	l.Problems = &diag.List{} // the text is most wanted when it is bad YAML
	root, _ := l.top(path)
	var secrets []string
	l.decoder().Decode("", root.Get("secrets"), &secrets)
	if l.maskNamed(secrets); root.IsAbsent() {
		l.maskNamed(regexp.MustCompile(`\w+`).FindAllString(secretsSection.FindString(l.texts[path]), -1))
	}
	if root.IsMapping() && !isUnderlay(root) && l.underlay == nil && !root.Get("underlay").IsNull() {
		l.loadUnderlay(root.Get("underlay"), path) // for its passwords
	} else if isUnderlay(root) {
		l.loadUnderlay(root, path)
	}
	for _, match := range writtenPassword.FindAllStringSubmatch(l.texts[path], -1) {
		l.Secrets.Add(match[1])
	}
	l.Problems = problems
	text, ok := l.read(path, Position{})
	if !ok || !l.chooseCell(path, text) || !l.takeParams(path, text) {
		return "", false
	}
	output, ok := l.render(path, text, nil)
	if !ok {
		return "", false
	}
	for _, undefined := range output.Undefined {
		l.Problems.Warnf(Position(undefined.Pos), "%s", undefined.Msg)
	}
	if l.failedUnheard(options) {
		return "", false
	}
	return output.Text, true
}

var (
	// These two find secrets in a file that is not YAML yet.
	secretsSection  = regexp.MustCompile(`(?m)^secrets:.*(\n[ -].*)*`)
	writtenPassword = regexp.MustCompile(`\b(?:password|passphrase): +["']?([^\s"'{},]+)`)

	mayUseConfig = regexp.MustCompile(`\bconfig\s*[.\[]|\{%-?\s*(import|from|include)\b`)
	firstSteps   = regexp.MustCompile(`(?m)^(steps|verify|on_failure|finally):`)
)

// top reads the named file. Its templates may use the very underlay that it
// declares, so that is looked for first in a trial rendering.
func (l *loader) top(path string) (decode.Value, bool) {
	text, ok := l.read(path, Position{})
	if ok && !l.chooseCell(path, text) {
		return decode.Value{}, false
	}

	ok = ok && l.takeParams(path, text)

	if l.Lab != nil {
		l.setUnderlay(l.Lab)
		l.warnOfIgnoredUnderlay(path)
	} else if l.Underlay != "" {
		if root, ok := l.underlayDocument(l.Underlay, Position{}); ok {
			l.setUnderlay(l.loadUnderlay(root, l.Underlay))
		}
	}
	if !ok || l.Problems.Count(diag.Error) > 0 && l.underlay == nil {
		return decode.Value{}, false
	}
	if at := firstSteps.FindStringIndex(text); at != nil && l.underlay == nil && mayUseConfig.MatchString(text) {
		for _, part := range []string{text[:at[0]], text} {
			trial := *l
			trial.Problems, trial.budget, trial.broken = &diag.List{}, &decode.Budget{}, map[string]bool{}
			if root, _ := trial.parse(path, part, nil); !root.Get("underlay").IsNull() {
				l.setUnderlay(trial.loadUnderlay(root.Get("underlay"), path))
				break
			}
		}
	}
	return l.parse(path, text, nil)
}

// warnOfIgnoredUnderlay is no error, since scripts pass both flags and their runs are sound.
func (l *loader) warnOfIgnoredUnderlay(loading string) {
	if l.Underlay == "" || l.Underlay == loading {
		return
	}

	message := "--underlay " + l.Underlay + " is ignored, since the hosts are those of the lab that --lab names"
	if _, err := os.Stat(l.Underlay); errors.Is(err, fs.ErrNotExist) {
		message += "; there is no such file either"
	}

	l.Problems.Warnf(Position{}, "%s", message)
}

func (l *loader) scenario(s *Scenario, root decode.Value) {
	var top file
	d := l.decoder()
	(&decode.Decoder{Problems: &diag.List{}, Secrets: l.Secrets}).Decode("", root.Get("secrets"), &top.Secrets)
	l.maskNamed(top.Secrets) // before any message can quote one
	d.Decode("", root, &top)
	for _, key := range []string{paramsKey, "matrix"} {
		decode.CheckTopKey(key, decode.TopKey(s.Path, l.texts[s.Path], key, l.Problems), root, l.Problems)
	}
	s.Name, s.Kubernetes, s.Secrets, s.Deadline = cmp.Or(top.Name, s.Name), top.Kubernetes, top.Secrets, top.Deadline
	if !top.Underlay.IsNull() && l.Underlay == "" && l.Lab == nil {
		l.setUnderlay(l.loadUnderlay(top.Underlay, s.Path))
		if !top.Underlay.IsScalar() && top.Underlay.Get("name").IsNull() && top.Underlay.Get("from").IsNull() {
			l.underlay.Name = s.Name
		}
	}
	l.locateKubeconfig(s.Kubernetes, root.Source)
	s.Collect = top.Collect
	for _, wanted := range s.Collect {
		if l.underlay != nil && !strings.Contains(wanted.Hosts.String(), "${") {
			if _, err := wanted.Hosts.Match(l.underlay.Hosts, nil); err != nil {
				l.Problems.Warnf(wanted.Source, "collect: %v", err)
			}
		}
	}
	s.Defaults = l.defaults(top.Defaults)
	s.Steps = l.stepList("steps", top.Steps, nil)
	s.Verify = l.stepList("verify", top.Verify, nil)
	s.OnFailure = l.stepList("on_failure", top.OnFailure, nil)
	s.Finally = l.stepList("finally", top.Finally, nil)
	s.Faults = l.stepList("faults", top.Faults, nil)
	l.loadSentences(s, root.Get("sentences"))
}

func (l *loader) locateKubeconfig(k *Kubernetes, source *decode.Source) {
	switch {
	case k == nil:
	case !k.Hosts.IsZero():
		k.Kubeconfig = cmp.Or(k.Kubeconfig, "/etc/kubernetes/admin.conf")
	case k.Kubeconfig == "":
		l.Problems.Errorf(k.Source, "kubernetes: expected hosts that hold a kubeconfig, or the path of a local one in kubeconfig")
	case l.Driver != "" || l.Lab != nil && l.Lab.Rehearsal:
		l.Problems.Errorf(k.Source, "kubernetes: a rehearsal reaches nothing real, so it refuses a local kubeconfig; name the hosts that hold one")
	default:
		k.Kubeconfig = source.Resolve(k.Kubeconfig)
	}
}

// impliedUnderlay lets --driver rehearse a step file alone, on the hosts that it names.
func (l *loader) impliedUnderlay(s *Scenario) *Underlay {
	underlay := &Underlay{Name: s.Name, Path: absolute(s.Path), Rehearsal: true}
	seen := map[string]bool{}
	var visit func(steps []Step)
	visit = func(steps []Step) {
		for _, step := range steps {
			for _, name := range step.Hosts.Listed() {
				if !seen[name] && !strings.Contains(name, "${") {
					seen[name] = true
					underlay.Hosts = append(underlay.Hosts, Host{Source: step.Source, Name: name})
				}
			}
			visit(step.Steps)
			visit(step.Finally)
		}
	}
	visit(slices.Concat([]Step{s.Defaults}, s.Steps, s.Verify, s.OnFailure, s.Finally))
	for i := range underlay.Hosts {
		l.assignDriver(&underlay.Hosts[i], l.Driver)
		l.setUpDriver(&underlay.Hosts[i], nil)
	}
	l.settle(underlay)
	return underlay
}

func baseName(path string) string {
	name := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), name)
}
