package bmc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stmcginnis/gofish"
	"github.com/stmcginnis/gofish/common"

	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay/baremetal/internal/trust"
)

const largestResource = 4 << 20

// service is a login to a Redfish service. gofish's own resources drop a 202's task, so requests are made here.
type service struct {
	client *gofish.APIClient
	config gofish.ClientConfig
}

type link struct {
	Path string `json:"@odata.id"`
}

func openService(ctx context.Context, at scenarios.Endpoint, settings scenarios.BMC, dial trust.Dialer) (*service, error) {
	web, err := trust.BMCClient(settings.TLS, dial)
	if err != nil {
		return nil, wait.Final(err)
	}
	s := &service{config: gofish.ClientConfig{Endpoint: at.Origin(), Username: settings.User, Password: settings.Password, HTTPClient: web}}
	if s.client, err = gofish.ConnectContext(ctx, s.config); err != nil && slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed}, status(err)) ||
		err != nil && strings.Contains(err.Error(), "no target provided") {
		s.config.BasicAuth = true // it has no sessions
		s.client, err = gofish.ConnectContext(ctx, s.config)
	}
	return s, s.explain("logging in", err)
}

// logOut needs a client of its own, since the first is bound to a context that may have ended.
func (s *service) logOut(ctx context.Context) {
	login, err := s.client.GetSession()
	if err != nil {
		return
	}
	config := s.config
	config.Session = login
	_ = wait.Until(ctx, longestPause, func() error { // the BMC drops an idle login itself
		client, err := gofish.ConnectContext(ctx, config)
		if err == nil {
			err = client.Service.DeleteSession(pathOf(login.ID))
		}
		if status(err) != http.StatusServiceUnavailable {
			return nil
		}
		return err
	})
}

func status(err error) int {
	if refusal, ok := errors.AsType[*common.Error](err); ok {
		return refusal.HTTPReturnedStatusCode
	}
	return 0
}

// pathOf keeps a link from leading to another server.
func pathOf(reference string) string {
	parsed, err := url.Parse(reference)
	if err != nil {
		return "/"
	}
	return "/" + strings.TrimPrefix(parsed.RequestURI(), "/")
}

func (s *service) explain(doing string, err error) error {
	refusal, answered := errors.AsType[*common.Error](err)
	switch code := status(err); {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s: it does not answer", doing)
	case !answered || code == 0:
		return fmt.Errorf("%s: %w", doing, trust.Explain(err))
	case code == http.StatusUnauthorized:
		return wait.Final(fmt.Errorf("it refused the user %q: the name or the password is wrong", s.config.Username))
	}
	reason := refusal.Message
	if len(refusal.ExtendedInfos) > 0 {
		reason = cmp.Or(refusal.ExtendedInfos[0].Message, reason)
	}

	code := refusal.HTTPReturnedStatusCode
	refused := &refusalError{
		code: code,
		body: refusal.Error(),
		text: fmt.Sprintf("%s: %d %s: %.300s", doing, code, http.StatusText(code), strings.TrimSpace(reason)),
	}
	if refused.isLasting() {
		return wait.Final(refused)
	}

	return refused
}

// refusalError is an answer with an error's status.
type refusalError struct {
	code       int
	body, text string
}

func (e *refusalError) Error() string { return e.text }

// notYet matches what iLO says during the machine's self-test, and iDRAC while it is busy.
var notYet = regexp.MustCompile(`UnableToModifyDuringSystemPOST|SYS518|TemporarilyUnavailable`)

// isLasting reports whether the same request would be refused again.
func (e *refusalError) isLasting() bool {
	switch e.code {
	case http.StatusBadRequest:
		return !notYet.MatchString(e.body)
	case http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	default:
		return false
	}
}

// refusedWith reports whether err is an answer with one of these statuses.
func refusedWith(err error, codes ...int) bool {
	refused, ok := errors.AsType[*refusalError](err)

	return ok && slices.Contains(codes, refused.code)
}

// get reads a resource, and returns its ETag.
func (s *service) get(path string, into any) (etag string, err error) {
	response, err := s.client.Get(pathOf(path))
	if err != nil {
		return "", s.explain("reading "+path, err)
	}
	defer response.Body.Close()
	var tagged struct {
		ETag string `json:"@odata.etag"`
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, largestResource))
	if err == nil {
		err = cmp.Or(json.Unmarshal(body, into), json.Unmarshal(body, &tagged))
	}
	return cmp.Or(response.Header.Get("ETag"), tagged.ETag), s.explain("reading "+path, err)
}

func (s *service) members(collection string) ([]link, error) {
	var list struct{ Members []link }
	_, err := s.get(collection, &list)
	return list.Members, err
}

func (s *service) post(ctx context.Context, doing, path string, body any) error {
	response, err := s.client.Post(pathOf(path), body)
	if err != nil {
		return s.explain(doing, err)
	}
	defer response.Body.Close()
	return s.awaitTask(ctx, doing, response)
}

// patch sends the resource's current ETag, which some BMCs demand. Others refuse
// their own ETag, and take it without its mark of weakness, or not at all.
func (s *service) patch(ctx context.Context, doing, path string, body any) error {
	etag, err := s.get(path, &struct{}{})
	if err != nil {
		return err
	}

	forms := slices.Compact([]string{etag, strings.TrimPrefix(etag, "W/"), ""})
	for _, form := range forms {
		err = s.patchIfMatch(ctx, doing, path, form, body)
		if !refusedWith(err, http.StatusPreconditionFailed) {
			break
		}
	}

	return err
}

func (s *service) patchIfMatch(ctx context.Context, doing, path, etag string, body any) error {
	headers := map[string]string{}
	if etag != "" {
		headers["If-Match"] = etag
	}

	response, err := s.client.PatchWithHeaders(pathOf(path), body, headers)
	if err != nil {
		return s.explain(doing, err)
	}
	defer response.Body.Close()

	return s.awaitTask(ctx, doing, response)
}

// awaitTask follows an answer of 202 to its end.
func (s *service) awaitTask(ctx context.Context, doing string, accepted *http.Response) error {
	monitor := accepted.Header.Get("Location")
	if accepted.StatusCode != http.StatusAccepted || monitor == "" {
		return nil
	}
	return wait.Until(ctx, longestPause, func() error {
		response, err := s.client.Get(pathOf(monitor))
		switch code := status(err); {
		case code == http.StatusNotFound || code == http.StatusGone:
			return nil // it is over, and the machine's state will tell how
		case code != 0 && code != http.StatusServiceUnavailable:
			return wait.Final(s.explain(doing, err))
		case err != nil:
			return s.explain(doing, err)
		}
		defer response.Body.Close()
		var task struct {
			TaskState, TaskStatus string
			Messages              []struct{ Message string }
		}
		_ = json.NewDecoder(io.LimitReader(response.Body, largestResource)).Decode(&task) // a monitor need not have a body
		switch {
		case slices.Contains([]string{"Exception", "Killed", "Cancelled"}, task.TaskState), task.TaskStatus == "Critical":
			reason := task.TaskState
			for _, message := range task.Messages {
				reason = message.Message
			}
			return wait.Final(fmt.Errorf("%s: its task failed: %.300s", doing, reason))
		case task.TaskState == "Completed", task.TaskState == "" && response.StatusCode != http.StatusAccepted:
			return nil
		default:
			return fmt.Errorf("%s: its task is still %s", doing, cmp.Or(task.TaskState, "running"))
		}
	})
}
