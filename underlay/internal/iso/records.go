package iso

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// The numbers in the comments are sections of ECMA-119.

const (
	primaryType    = 1
	terminatorType = 255
	folderFlag     = 2

	selfName   = "\x00"
	parentName = "\x01"
)

var (
	littleEndian binary.AppendByteOrder = binary.LittleEndian
	bigEndian    binary.AppendByteOrder = binary.BigEndian

	// recordDate is the start of 1970.
	recordDate = []byte{70, 1, 1, 0, 0, 0, 0}
	noDate     = "0000000000000000\x00"
)

func both16(to []byte, value int) []byte {
	return bigEndian.AppendUint16(littleEndian.AppendUint16(to, uint16(value)), uint16(value))
}

func both32(to []byte, value int) []byte {
	return bigEndian.AppendUint32(littleEndian.AppendUint32(to, uint32(value)), uint32(value))
}

// padTo adds zeros up to a multiple of size.
func padTo(data []byte, size int) []byte {
	return append(data, make([]byte, (size-len(data)%size)%size)...)
}

// volume is where the parts of an image lie, in sectors.
type volume struct {
	label                 string
	root                  *entry
	littleTable, bigTable int
	sectors               int
	// tableSize is in bytes.
	tableSize int
}

func descriptorHeader(kind byte) []byte { return append([]byte{kind}, "CD001\x01\x00"...) }

// primaryDescriptor is 8.4.
func (v volume) primaryDescriptor() []byte {
	d := descriptorHeader(primaryType)
	d = fmt.Appendf(d, "%-32s%-32s", "", v.label)
	d = append(d, make([]byte, 8)...)
	d = both32(d, v.sectors)
	d = append(d, make([]byte, 32)...)

	d = both16(d, 1) // the number of volumes in the set
	d = both16(d, 1) // this volume's number
	d = both16(d, sectorSize)

	d = both32(d, v.tableSize)
	d = littleEndian.AppendUint32(d, uint32(v.littleTable))
	d = littleEndian.AppendUint32(d, 0) // there is no spare table
	d = bigEndian.AppendUint32(d, uint32(v.bigTable))
	d = bigEndian.AppendUint32(d, 0)
	d = append(d, record(v.root, selfName)...)

	d = append(d, strings.Repeat(" ", 4*128+3*37)...) // publisher, copyright file and the like
	d = append(d, strings.Repeat(noDate, 4)...)

	return append(d, 1) // the version of the file structure
}

// record is 9.1.
func record(e *entry, name string) []byte {
	var flags byte
	if e.isFolder() {
		flags = folderFlag
	}

	r := []byte{0, 0} // its length, and that of its extended attributes
	r = both32(r, e.sector)
	r = both32(r, len(e.content))
	r = append(r, recordDate...)
	r = append(r, flags, 0, 0)
	r = both16(r, 1)
	r = append(r, byte(len(name)))
	r = padTo(append(r, name...), 2)
	r[0] = byte(len(r))

	return r
}

// listing is a folder's content (6.8.1). No record may cross into the next sector.
func listing(folder *entry) []byte {
	data := slices.Concat(record(folder, selfName), record(folder.parent, parentName))

	for _, child := range folder.sortedChildren() {
		r := record(child, child.name)
		if len(data)%sectorSize+len(r) > sectorSize {
			data = padTo(data, sectorSize)
		}
		data = append(data, r...)
	}

	return padTo(data, sectorSize)
}

// pathTable is 9.4.
func pathTable(folders []*entry, order binary.AppendByteOrder) []byte {
	var table []byte

	for _, folder := range folders {
		table = append(table, byte(len(folder.name)), 0)
		table = order.AppendUint32(table, uint32(folder.sector))
		table = order.AppendUint16(table, uint16(slices.Index(folders, folder.parent)+1))
		table = padTo(append(table, folder.name...), 2)
	}

	return table
}
