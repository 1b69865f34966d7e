package diagnose

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path"
	"strconv"
	"time"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/tail"
	"github.com/seatrial/seatrial/internal/wait"
	"github.com/seatrial/seatrial/steps"
	"github.com/seatrial/seatrial/steps/internal/kubestep"
)

const (
	connectLimit = 10 * time.Second
	requestLimit = 10 * time.Second
	pageSize     = "500"
	largestPage  = 64 << 20
	logLines     = "500"
	largestLog   = 1 << 20
)

// connect goes the way that the checks do.
func connect(ctx context.Context, env *steps.Env) (*kube.Client, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, connectLimit, fmt.Errorf("the API server did not answer within %s", connectLimit))
	defer cancel()

	return wait.For(ctx, func() (client *kube.Client, err error) {
		err = kubestep.WithCluster(env, func(cluster *kube.Cluster) (err error) {
			client, err = cluster.Connect(ctx)
			return err
		})

		return client, err
	}, (*kube.Client).Close)
}

// get hands the answer for a path of the core API to use.
func get(ctx context.Context, client *kube.Client, resource string, parameters url.Values, use func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()

	body, err := client.Read(ctx, path.Join("/api/v1", resource), parameters)
	if err != nil {
		return err
	}
	defer body.Close()

	return use(io.LimitReader(body, largestPage))
}

// listing is the objects that could be read. It can have both items and an error.
type listing[T any] struct {
	items []T
	// more is how many further objects the server says that it has.
	more int
	err  error
}

// list reads up to so many pages of a resource.
func list[T any](ctx context.Context, client *kube.Client, resource, fieldSelector string, pages int) listing[T] {
	parameters := url.Values{"limit": {pageSize}}
	if fieldSelector != "" {
		parameters.Set("fieldSelector", fieldSelector)
	}

	var all listing[T]

	for range pages {
		var page struct {
			Items    []T
			Metadata struct {
				Continue           string
				RemainingItemCount int
			}
		}

		all.err = get(ctx, client, resource, parameters, func(body io.Reader) error { return json.NewDecoder(body).Decode(&page) })
		all.items = append(all.items, page.Items...)
		all.more = page.Metadata.RemainingItemCount

		if all.err != nil || page.Metadata.Continue == "" {
			break
		}

		parameters.Set("continue", page.Metadata.Continue)
	}

	return all
}

// failed holds where nothing at all could be read.
func (l listing[T]) failed() bool { return l.err != nil && len(l.items) == 0 }

func readLog(ctx context.Context, client *kube.Client, p *pod, container string, previous bool) (string, error) {
	resource := path.Join("namespaces", p.Metadata.Namespace, "pods", p.Metadata.Name, "log")
	parameters := url.Values{"container": {container}, "tailLines": {logLines}, "previous": {strconv.FormatBool(previous)}}
	end := tail.New(largestLog)

	err := get(ctx, client, resource, parameters, func(body io.Reader) error {
		_, err := io.Copy(end, body)
		return err
	})

	return end.String(), err
}
