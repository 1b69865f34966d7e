package bmc

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/wait"
)

var errNoDrive = wait.Final(errors.New("expected a virtual CD drive, found none; it may need a licence"))

// drive is a VirtualMedia resource.
type drive struct {
	path       string
	Name       string
	MediaTypes []string
	Inserted   bool
	Actions    struct {
		Insert struct{ Target string } `json:"#VirtualMedia.InsertMedia"`
		Eject  struct{ Target string } `json:"#VirtualMedia.EjectMedia"`
	}
}

var otherKindOfDrive = regexp.MustCompile(`(?i)floppy|removable|stick`)

// mayTakeCD goes by the name of a drive that lists no types.
func (d drive) mayTakeCD() bool {
	if len(d.MediaTypes) == 0 {
		return !otherKindOfDrive.MatchString(d.path + " " + d.Name)
	}

	return slices.Contains(d.MediaTypes, "CD") || slices.Contains(d.MediaTypes, "DVD")
}

// doubts counts the signs that a drive is not the one to use.
func (d drive) doubts() int {
	count := 0
	if len(d.MediaTypes) == 0 {
		count++
	}
	if d.Actions.Insert.Target == "" {
		count++
	}

	return count
}

// Insert puts the image at a URL into the machine's virtual CD drive. Only Redfish has one.
func (b *BMC) Insert(ctx context.Context, image string) error {
	// What is in a drive may be an older file of the same name.
	err := b.changeMedia(ctx, "empty", func(ctx context.Context, s session) error { return s.(*system).eject(ctx) })
	if err != nil {
		return err
	}

	return b.changeMedia(ctx, "loaded", func(ctx context.Context, s session) error { return s.(*system).insert(ctx, image) })
}

// changeMedia compares only whether an image is there, since BMCs rewrite its URL.
func (b *BMC) changeMedia(ctx context.Context, wanted string, act func(context.Context, session) error) error {
	read := func(_ context.Context, s session) (string, error) {
		loaded, err := s.(*system).hasMedia()
		switch {
		case err != nil:
			return "", err
		case loaded:
			return "loaded", nil
		default:
			return "empty", nil
		}
	}

	return b.converge(ctx, goal{what: "the virtual CD drive to be", wanted: wanted, read: read, act: act})
}

// CanBootMedia says why a boot from virtual media would fail. It changes nothing.
func (b *BMC) CanBootMedia(ctx context.Context) error {
	return b.persist(ctx, func(_ context.Context, s session) error { return s.(*system).canBootMedia() })
}

func (s *system) canBootMedia() error {
	drives, err := s.drives()
	if err != nil {
		return err
	}
	if len(drives) == 0 {
		return errNoDrive
	}

	resource, err := s.read()
	if err != nil {
		return err
	}

	dell, err := s.dellManager(resource)
	if dell != nil {
		_, err = dell.importAction()
	}

	return err
}

func (s *system) hasMedia() (bool, error) {
	drives, err := s.drives()

	return slices.ContainsFunc(drives, func(d drive) bool { return d.Inserted }), err
}

// eject empties every CD drive, since the machine could boot from any.
func (s *system) eject(ctx context.Context) error {
	const doing = "ejecting the media"

	drives, err := s.drives()
	if err != nil {
		return err
	}

	for _, d := range drives {
		switch {
		case !d.Inserted:
		case d.Actions.Eject.Target != "":
			err = s.post(ctx, doing, d.Actions.Eject.Target, struct{}{})
		default:
			err = s.patch(ctx, doing, d.path, map[string]any{"Image": nil, "Inserted": false})
		}

		if err != nil {
			return err
		}
	}

	return nil
}

// insert goes on to the next drive where one refuses, as those do that are reserved for the BMC's own console.
func (s *system) insert(ctx context.Context, image string) error {
	drives, err := s.drives()
	if err != nil {
		return err
	}

	var firstRefusal error
	for _, d := range drives {
		err := s.insertInto(ctx, d, image)
		if !wait.IsFinal(err) || !refusedWith(err, http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed) {
			return err
		}

		firstRefusal = cmp.Or(firstRefusal, err)
	}

	return cmp.Or(firstRefusal, errNoDrive)
}

// insertInto sends an optional parameter only once the BMC has asked for it, since others refuse it.
func (s *system) insertInto(ctx context.Context, d drive, image string) error {
	const doing = "inserting the media"

	if d.Actions.Insert.Target == "" {
		return s.patch(ctx, doing, d.path, map[string]any{"Image": image, "Inserted": true})
	}

	address, err := url.Parse(image)
	if err != nil {
		return wait.Final(errors.New("media: expected a URL"))
	}

	request := map[string]string{"Image": image}
	optional := map[string]string{"TransferProtocolType": strings.ToUpper(address.Scheme), "TransferMethod": "Stream"}

	for {
		err := s.post(ctx, doing, d.Actions.Insert.Target, request)
		refused, ok := errors.AsType[*refusalError](err)
		if !ok {
			return err
		}

		sent := len(request)
		for name, value := range optional {
			if strings.Contains(refused.body, name) {
				request[name] = value
			}
		}

		if len(request) == sent {
			return err
		}
	}
}

// drives returns the drives that may take a CD, the likeliest first.
func (s *system) drives() ([]drive, error) {
	collections, err := s.driveCollections()
	if err != nil {
		return nil, err
	}

	var drives []drive
	for _, collection := range collections {
		members, err := s.members(collection)
		if refusedWith(err, http.StatusForbidden, http.StatusNotFound) {
			continue // it lacks the licence
		} else if err != nil {
			return nil, err
		}

		for _, member := range members {
			d := drive{path: member.Path}
			if _, err := s.get(member.Path, &d); err != nil {
				return nil, err
			}

			if d.mayTakeCD() {
				drives = append(drives, d)
			}
		}
	}

	slices.SortStableFunc(drives, func(a, b drive) int { return a.doubts() - b.doubts() })

	return drives, nil
}

// driveCollections looks on the system, and then on its managers, where older services have their drives.
func (s *system) driveCollections() ([]string, error) {
	resource, err := s.read()
	if err != nil {
		return nil, err
	}
	if resource.VirtualMedia.Path != "" {
		return []string{resource.VirtualMedia.Path}, nil
	}

	var collections []string
	for _, managedBy := range resource.Links.ManagedBy {
		var manager struct{ VirtualMedia link }
		if _, err := s.get(managedBy.Path, &manager); err != nil {
			return nil, err
		}

		if manager.VirtualMedia.Path != "" {
			collections = append(collections, manager.VirtualMedia.Path)
		}
	}

	return collections, nil
}
