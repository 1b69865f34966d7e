package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cucumber/godog"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/runner/internal/gherkin"
	"github.com/seatrial/seatrial/runner/internal/plan"
)

// Bind gives a godog suite every sentence. Each Scenario is a test of the session.
func (s *Session) Bind(scenario *godog.ScenarioContext) {
	written := plan.Written{Grammar: gherkin.NewGrammar(s.executor.Plan().Catalog.Kinds)}

	scenario.Before(func(ctx context.Context, pickle *godog.Scenario) (context.Context, error) {
		file, err := filepath.Abs(pickle.Uri)
		if err != nil {
			return ctx, err
		}

		written.At = diag.Position{File: file}

		return ctx, s.Begin(pickle.Name)
	})

	// godog does not look at the context between steps.
	scenario.StepContext().Before(func(ctx context.Context, step *godog.Step) (context.Context, error) {
		written.Sentence = new(gherkin.SaidIn(step))

		return ctx, errors.Join(context.Cause(ctx), context.Cause(s.ctx))
	})

	scenario.After(func(ctx context.Context, pickle *godog.Scenario, err error) (context.Context, error) {
		if err != nil {
			s.Fail(pickle.Name + ": " + err.Error())
		}

		return ctx, nil
	})

	scenario.Step(gherkin.DeployedPattern, s.checkDeployed)

	for _, rule := range written.Grammar {
		scenario.Step(rule.Pattern, func(ctx context.Context) error {
			_, err := s.do(ctx, written)

			return err
		})
	}
}

func (s *Session) checkDeployed(file string) error {
	if deployed := s.executor.Plan().Scenario.Path; filepath.Base(file) != filepath.Base(deployed) {
		return fmt.Errorf("expected the lab of %s, found that of %s", file, deployed)
	}

	return nil
}
