package etcd

import "github.com/seatrial/seatrial/steps"

var etcdSentences = []steps.Sentence{
	{Text: `etcd is healthy on "{hosts}"`},
	{Text: `etcd has {etcd.members} members on "{hosts}"`},
	{Text: `I add "{etcd.add}" to etcd on "{hosts}"`},
	{Text: `I remove "{etcd.remove}" from etcd on "{hosts}"`},
}
