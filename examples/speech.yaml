# People speak over LTE to OpenAI's whisper-tiny. How soon does the text come, and how many words are wrong?
#
#   pip install transformers
#   cloudletbench run examples/speech.yaml
#
# You bring speech.jsonl, which names your audio files and says what is spoken in each. A line is like this:
#   {"messages": [{"role": "user", "content": [{"type": "audio", "path": "7.wav"}]}, {"role": "assistant", "content": "seven"}]}
# docs/reference/conversations.md explains it.
apiVersion: cloudletbench.dev/v1alpha1
kind: TraceSet
metadata: {name: speech}
spec:
  conversations: {path: speech.jsonl}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: UserPopulation
metadata: {name: speech}
spec:
  users: 2
  model:
    conversation: {thinkTime: 2s} # Add speechChunk: 100ms to upload while speaking.
  link: {preset: lte}
---
apiVersion: cloudletbench.dev/v1alpha1
kind: Experiment
metadata: {name: speech}
spec:
  traceSet: speech
  population: speech
  backend:
    command: [python3, whisper.py]
    protocol:
      openai: {model: openai/whisper-tiny, extraBody: {language: en}}
  accuracy:
    text: {normalize: english} # Then 7 is the same word as seven.
    against: labels
  objective: {firstToken: 2s}
  duration: 60s
