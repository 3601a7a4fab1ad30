"""EdgeDroid 1.0's configurations and results, in and out."""

CONFIG_NAME = "experiment_config.toml"
