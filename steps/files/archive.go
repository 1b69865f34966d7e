package files

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// archive is what an upload sends. It holds names, and reads the files each time that it is written.
type archive struct {
	items []item
	// loneName is set for one file that may take remote_path as its name.
	loneName string
	// mode replaces each file's own, unless it is negative.
	mode  int64
	tally tally
}

// item is a file, a folder or a link.
type item struct {
	// name is the path under the remote folder.
	name  string
	local string
	mode  fs.FileMode
	// text is a link's target, or a file's content where local is empty.
	text string
}

func (u *upload) pack(warn func(string)) (*archive, error) {
	mode, err := u.mode()
	if err != nil {
		return nil, err
	}
	p := &archive{mode: mode}
	if u.Content != nil {
		p.loneName = "content"
		p.items = []item{{name: p.loneName, mode: 0o644, text: *u.Content}}
		p.tally.add(int64(len(*u.Content)))
		return p, nil
	}
	info, err := os.Stat(u.LocalPath)
	switch {
	case err != nil:
		return nil, fmt.Errorf("there is nothing to send: %w", err)
	case info.Mode().IsRegular() && u.LocalFilename == "":
		p.loneName = filepath.Base(u.LocalPath)
		p.addFile(p.loneName, u.LocalPath, info)
	case !info.IsDir():
		return nil, fmt.Errorf("expected a folder at %s", u.LocalPath)
	case u.LocalFilename != "":
		if err = p.addMatches(u.LocalPath, u.LocalFilename, warn); err == nil && p.tally.files == 0 {
			err = fmt.Errorf("there is nothing to send: no file in %s matches %s", u.LocalPath, u.LocalFilename)
		}
	default:
		if err = p.addFolder(u.LocalPath, warn); err == nil && p.tally.files == 0 {
			err = fmt.Errorf("there is nothing to send: %s holds no file", u.LocalPath)
		}
	}
	return p, err
}

func (p *archive) addFile(name, local string, info fs.FileInfo) {
	p.items = append(p.items, item{name: name, local: local, mode: info.Mode()})
	p.tally.add(info.Size())
}

// walk visits what is below dir, which may itself be a link.
func walk(dir string, visit func(name, local string, entry fs.DirEntry, err error) error) error {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(local string, entry fs.DirEntry, err error) error {
		if local == dir {
			return err
		}
		name, _ := filepath.Rel(dir, local)
		return visit(filepath.ToSlash(name), local, entry, err)
	})
}

func (p *archive) addFolder(dir string, warn func(string)) error {
	return walk(dir, func(name, local string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil:
		case info.IsDir():
			p.items = append(p.items, item{name: name, mode: info.Mode()})
		case info.Mode().IsRegular():
			p.addFile(name, local, info)
		case info.Mode()&fs.ModeSymlink != 0:
			var target string
			target, err = os.Readlink(local)
			p.items = append(p.items, item{name: name, mode: info.Mode(), text: target})
			p.tally.add(0)
		default:
			warn(local + " is not a plain file, and is not sent")
		}
		return err
	})
}

func (p *archive) addMatches(dir, glob string, warn func(string)) error {
	// A shell and find write [!a] where Go has [^a].
	glob = strings.ReplaceAll(strings.TrimPrefix(glob, "./"), "[!", "[^")
	listed := map[string]bool{".": true}
	var addParent func(name string)
	addParent = func(name string) {
		if parent := path.Dir(name); !listed[parent] {
			listed[parent] = true
			addParent(parent)
			p.items = append(p.items, item{name: parent, mode: fs.ModeDir | 0o755})
		}
	}
	return walk(dir, func(name, local string, _ fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrPermission) {
			warn("cannot search " + local)
			return nil
		} else if err != nil {
			return err
		}
		subject := name
		if !strings.Contains(glob, "/") {
			subject = path.Base(name)
		}
		if matched, err := path.Match(glob, subject); !matched {
			return err
		}
		if info, err := os.Stat(local); err == nil && info.Mode().IsRegular() {
			addParent(name)
			p.addFile(name, local, info)
		}
		return nil
	})
}

// writeTo writes the archive that place.sh expects.
func (p *archive) writeTo(w io.Writer) error {
	writer := tar.NewWriter(w)
	if err := writer.WriteHeader(header(tar.TypeDir, "files/", 0o700)); err != nil {
		return err
	}
	buffer := make([]byte, bufferSize)
	for _, next := range p.items {
		if err := p.writeItem(writer, next, buffer); err != nil {
			return err
		}
	}
	if err := writer.WriteHeader(header(tar.TypeReg, "complete", 0o600)); err != nil {
		return err
	}
	return writer.Close()
}

// header is in GNU's format, which has long names of any bytes and which every tar reads.
func header(kind byte, name string, mode int64) *tar.Header {
	return &tar.Header{Typeflag: kind, Name: name, Mode: mode, ModTime: time.Now(), Format: tar.FormatGNU}
}

func (p *archive) writeItem(writer *tar.Writer, it item, buffer []byte) error {
	h := header(tar.TypeReg, "files/"+it.name, int64(it.mode.Perm()))
	switch {
	case it.mode.IsDir():
		// A folder that its owner cannot write could be neither moved nor uploaded to again.
		h.Typeflag, h.Name, h.Mode = tar.TypeDir, h.Name+"/", h.Mode|0o700
		return writer.WriteHeader(h)
	case it.mode&fs.ModeSymlink != 0:
		h.Typeflag, h.Linkname = tar.TypeSymlink, it.text
		return writer.WriteHeader(h)
	case p.mode >= 0:
		h.Mode = p.mode
	}
	var content io.Reader = strings.NewReader(it.text)
	h.Size = int64(len(it.text))
	if it.local != "" {
		file, err := os.Open(it.local)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		content, h.Size = file, info.Size()
	}
	if err := writer.WriteHeader(h); err != nil {
		return err
	}
	n, err := io.CopyBuffer(writer, io.LimitReader(content, h.Size), buffer)
	if err == nil && n < h.Size {
		err = fmt.Errorf("%s shrank while it was read", it.local)
	}
	return err
}
