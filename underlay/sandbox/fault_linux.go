package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"github.com/mdlayher/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/seatrial/seatrial/scenarios"
	"github.com/seatrial/seatrial/underlay"
)

const (
	// ownedTable makes the kernel remove a table with the socket that made it.
	ownedTable = 0x2
	// A share of packets is drawn in so many parts.
	lossParts = 1_000_000
	// bridgeFilter is the priority of a bridge's filter chains.
	bridgeFilter = -200
)

// side is the sender or the receiver of a packet: where a frame has its MAC, and where a packet has its address.
type side struct{ mac, address uint32 }

var (
	sender   = side{mac: 6, address: 12}
	receiver = side{mac: 0, address: 16}
)

// match is a condition on a packet.
type match = []expr.Any

// endpoint is a host's link as the bridges see it. A VLAN has no MAC of its own.
type endpoint struct {
	mac              net.HardwareAddr
	address, gateway netip.Addr
}

// drops holds the conditions for dropping a packet as it enters a bridge, and as it leaves one.
type drops struct{ entering, leaving []match }

// DropPackets makes a partition, a loss or a small MTU on the lab's bridges, so the host needs no program for it
// and cannot undo it. What passes between a host and the runner is spared. The rules end with the closer, or with this process.
func (driver) DropPackets(site underlay.Site, host scenarios.Host, fault underlay.Fault) (io.Closer, error) {
	wanted, err := planDrops(site, host, fault)
	if err != nil {
		return nil, err
	}

	r, err := load(site)
	if err != nil {
		return nil, err
	}

	lab, err := netns.GetFromPid(r.Keeper.Pid)
	if err != nil {
		return nil, fmt.Errorf("entering the sandbox lab: %w", err)
	}
	defer lab.Close()

	// Asked only now, this proves that the handle is the lab's and no later process's.
	if !r.Keeper.Running() {
		return nil, r.gone()
	}

	socket, err := install(lab, wanted)
	if err != nil {
		return nil, fmt.Errorf("dropping packets needs the kernel's nftables for bridges: %w", err)
	}

	return socket, nil
}

func planDrops(site underlay.Site, host scenarios.Host, fault underlay.Fault) (drops, error) {
	var all drops

	own, err := endpoints(site, host, fault.Network)
	if err != nil {
		return all, err
	}

	for _, peer := range fault.Partition {
		others, err := endpoints(site, peer, "")
		if err != nil {
			return all, err
		}

		for _, link := range own {
			for _, other := range others {
				all.entering = slices.Concat(all.entering, between(link, other), between(other, link))
			}
		}
	}

	if fault.Partition != nil {
		return all, nil
	}

	for _, link := range own {
		sent := slices.Concat(link.is(sender), hasAddress(receiver, expr.CmpOpNeq, link.gateway))
		received := slices.Concat(link.is(receiver), hasAddress(sender, expr.CmpOpNeq, link.gateway))

		if fault.Loss > 0 {
			all.leaving = append(all.leaving, slices.Concat(received, atRandom(fault.Loss)))
		} else {
			all.entering = append(all.entering, slices.Concat(sent, largerThan(fault.MTU)))
			all.leaving = append(all.leaving, slices.Concat(received, largerThan(fault.MTU)))
		}
	}

	return all, nil
}

func endpoints(site underlay.Site, host scenarios.Host, network string) ([]endpoint, error) {
	var all []endpoint

	for _, given := range host.Interfaces {
		at := slices.IndexFunc(site.Networks, func(known scenarios.Network) bool { return known.Name == given.Network })
		if at < 0 || network != "" && given.Network != network {
			continue
		}

		link, err := describeLink(site, host.Name, given)
		if err != nil {
			return nil, err
		}

		all = append(all, endpoint{mac: link.MAC, address: given.Address, gateway: site.Networks[at].Gateway})
	}

	if all == nil {
		return nil, fmt.Errorf("%s has no link on the network %s", host.Name, network)
	}

	return all, nil
}

// between goes by MACs for what the hosts route for their pods, and by addresses for what a router carries.
// It spares ARP, or the hosts would give up on each other, and the fault would outlast its healing.
func between(from, to endpoint) []match {
	return []match{
		slices.Concat(hasProtocol(expr.CmpOpNeq, unix.ETH_P_ARP), from.is(sender), to.is(receiver)),
		slices.Concat(hasAddress(sender, expr.CmpOpEq, from.address), hasAddress(receiver, expr.CmpOpEq, to.address)),
	}
}

func (e endpoint) is(at side) match {
	if e.mac == nil {
		return hasAddress(at, expr.CmpOpEq, e.address)
	}

	return compare(expr.PayloadBaseLLHeader, at.mac, expr.CmpOpEq, e.mac)
}

func hasProtocol(op expr.CmpOp, protocol uint16) match {
	return match{
		&expr.Meta{Key: expr.MetaKeyPROTOCOL, Register: 1},
		&expr.Cmp{Op: op, Register: 1, Data: binaryutil.BigEndian.PutUint16(protocol)},
	}
}

func hasAddress(at side, op expr.CmpOp, address netip.Addr) match {
	return slices.Concat(hasProtocol(expr.CmpOpEq, unix.ETH_P_IP), compare(expr.PayloadBaseNetworkHeader, at.address, op, address.AsSlice()))
}

func largerThan(bytes int) match {
	const totalLength = 2

	return compare(expr.PayloadBaseNetworkHeader, totalLength, expr.CmpOpGt, binaryutil.BigEndian.PutUint16(uint16(bytes)))
}

func atRandom(share float64) match {
	return match{
		&expr.Numgen{Register: 1, Type: unix.NFT_NG_RANDOM, Modulus: lossParts},
		&expr.Byteorder{SourceRegister: 1, DestRegister: 1, Op: expr.ByteorderHton, Len: 4, Size: 4},
		&expr.Cmp{Op: expr.CmpOpLt, Register: 1, Data: binaryutil.BigEndian.PutUint32(uint32(share * lossParts))},
	}
}

func compare(base expr.PayloadBase, offset uint32, op expr.CmpOp, data []byte) match {
	return match{
		&expr.Payload{DestRegister: 1, Base: base, Offset: offset, Len: uint32(len(data))},
		&expr.Cmp{Op: op, Register: 1, Data: data},
	}
}

// ownedRules is a table that lives as long as its connection.
type ownedRules struct {
	conn  *nftables.Conn
	table *nftables.Table
}

// Close does not leave the table to the socket, which a process that is being forked may hold for a moment.
func (o ownedRules) Close() error {
	o.conn.DelTable(o.table)

	return errors.Join(o.conn.Flush(), o.conn.CloseLasting())
}

func install(lab netns.NsHandle, wanted drops) (io.Closer, error) {
	table := &nftables.Table{Name: "fault-" + rand.Text(), Family: nftables.TableFamilyBridge}

	conn, err := nftables.New(nftables.AsLasting(), nftables.WithNetNSFd(int(lab)),
		nftables.WithSockOptions(func(socket *netlink.Conn) error { return addOwnedTable(socket, table) }))
	if err != nil {
		return nil, err
	}

	err = errors.Join(
		addChain(conn, &nftables.Chain{Name: "entering", Table: table, Hooknum: nftables.ChainHookPrerouting}, wanted.entering),
		addChain(conn, &nftables.Chain{Name: "leaving", Table: table, Hooknum: nftables.ChainHookPostrouting}, wanted.leaving),
	)
	if err != nil {
		return nil, errors.Join(err, conn.CloseLasting())
	}

	return ownedRules{conn: conn, table: table}, nil
}

// addChain sends the rules a few at a time, since the answers must fit the socket's buffer.
func addChain(conn *nftables.Conn, chain *nftables.Chain, matches []match) error {
	const atOnce = 32

	chain.Type = nftables.ChainTypeFilter
	chain.Priority = nftables.ChainPriorityRef(bridgeFilter)
	conn.AddChain(chain)

	for some := range slices.Chunk(matches, atOnce) {
		for _, one := range some {
			conn.AddRule(&nftables.Rule{Table: chain.Table, Chain: chain, Exprs: append(one, &expr.Verdict{Kind: expr.VerdictDrop})})
		}

		if err := conn.Flush(); err != nil {
			return err
		}
	}

	return conn.Flush()
}

// addOwnedTable writes the request itself, since the library sends no flags for a table.
func addOwnedTable(socket *netlink.Conn, table *nftables.Table) error {
	attributes, err := netlink.MarshalAttributes([]netlink.Attribute{
		{Type: unix.NFTA_TABLE_NAME, Data: []byte(table.Name + "\x00")},
		{Type: unix.NFTA_TABLE_FLAGS, Data: binaryutil.BigEndian.PutUint32(ownedTable)},
	})
	if err != nil {
		return err
	}

	batch := []byte{unix.AF_UNSPEC, unix.NFNETLINK_V0, 0, unix.NFNL_SUBSYS_NFTABLES}

	_, err = socket.SendMessages([]netlink.Message{
		{Header: netlink.Header{Type: unix.NFNL_MSG_BATCH_BEGIN, Flags: netlink.Request}, Data: batch},
		{
			Header: netlink.Header{Type: unix.NFNL_SUBSYS_NFTABLES<<8 | unix.NFT_MSG_NEWTABLE, Flags: netlink.Request | netlink.Acknowledge | netlink.Create},
			Data:   append([]byte{byte(table.Family), unix.NFNETLINK_V0, 0, 0}, attributes...),
		},
		{Header: netlink.Header{Type: unix.NFNL_MSG_BATCH_END, Flags: netlink.Request}, Data: batch},
	})
	if err != nil {
		return err
	}

	_, err = socket.Receive()

	return err
}
