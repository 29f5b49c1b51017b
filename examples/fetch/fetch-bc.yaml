# Behaviour cloning alone on the same demonstrations: no navigation and no online steps.
extends: fetch.yaml
navigator: null
modenet: null
navnet: null
planner: null
agent: null
replay: null
