package group

import "testing"

func FuzzAGroupIsInExactlyOneShard(f *testing.F) {
	f.Add("3/3", "orders")
	f.Add("0/0", "")
	f.Fuzz(func(t *testing.T, text, name string) {
		var shard Shard
		if shard.UnmarshalText([]byte(text)) != nil || text == "" || shard.Count > 1000 {
			return
		}
		holders := 0
		for index := range shard.Count {
			if (Shard{Index: index, Count: shard.Count}).holds(name) {
				holders++
			}
		}
		if holders != 1 || shard.Index >= shard.Count {
			t.Errorf("%q gave %+v, and %d shards hold %q", text, shard, holders, name)
		}
	})
}
