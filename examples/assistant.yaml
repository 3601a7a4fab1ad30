# Eight people chat over LTE with a language model's server. Each reply must begin within a second.
#   cloudletbench run examples/assistant.yaml
# docs/guides/assistants.md goes on from here: your own server, your own conversations, and a capacity search.
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: assistant}
spec:
  conversations:
    synthetic: {turns: 3, questionTokens: 40, replyTokens: 20} # Or path: FILE, for JSONL of your own.
---
apiVersion: cloudletbench.dev/v1alpha1
kind: UserPopulation
metadata: {name: assistant}
spec:
  users: 8
  arrival: {window: 5s}
  model: {conversation: {thinkTime: 2s}} # Each reads the reply, thinks, and asks again.
  link: {preset: lte}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: assistant}
spec:
  traceSet: assistant
  population: assistant
  backend:
    command: [python3, assistant.py] # A stand-in. For your server, give endpoint: http://HOST:PORT/v1 instead.
    protocol:
      openai: {model: stand-in} # The name under which the server offers its model.
  duration: 30s
  objective: {firstToken: 1s, betweenTokens: 100ms, percentile: 95}
