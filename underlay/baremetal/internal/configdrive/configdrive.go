// Package configdrive turns a NoCloud seed into OpenStack's config drive, which is known by its label as config-2.
package configdrive

import (
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Label is how cloud-init and Ironic's agent find the drive.
const Label = "config-2"

const folder = "openstack/latest/"

type object = map[string]any

// FromNoCloud returns the drive's files by path. The seed's network-config, if any, must be one that package seed wrote.
func FromNoCloud(seed map[string]string) (map[string]string, error) {
	meta, err := metaData(seed["meta-data"])
	if err != nil {
		return nil, fmt.Errorf("meta_data: %w", err)
	}

	documents := map[string]object{
		"meta_data.json":   meta,
		"vendor_data.json": {"cloud-init": seed["vendor-data"]},
	}

	if config, given := seed["network-config"]; given {
		documents["network_data.json"], err = networkData(config)
		if err != nil {
			return nil, fmt.Errorf("network_config: %w", err)
		}
	}

	files := map[string]string{folder + "user_data": seed["user-data"]}
	for name, document := range documents {
		text, err := json.Marshal(document)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		files[folder+name] = string(text)
	}

	return files, nil
}

// metaData adds OpenStack's names for the seed's keys, and keeps the user's own.
func metaData(text string) (object, error) {
	var meta object
	if err := yaml.Unmarshal([]byte(text), &meta); err != nil {
		return nil, err
	}

	keys := object{}
	listed, _ := meta["public-keys"].([]any)
	for i, key := range listed {
		keys[fmt.Sprint("key", i)] = key
	}

	meta["uuid"] = meta["instance-id"]
	meta["hostname"] = meta["local-hostname"]
	meta["name"] = meta["local-hostname"]
	meta["public_keys"] = keys

	return meta, nil
}
