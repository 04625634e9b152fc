"""Names of files in the data directory that several packages use."""

# File names, relative to the data directory.
COMPLETION_MODEL = "completion.npz"
ATTRIBUTE_MODEL = "attributes.npz"

CONFIG_FILE_NAME = "claimgraph.toml"
