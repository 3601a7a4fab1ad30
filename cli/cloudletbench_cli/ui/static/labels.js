// The forms' own words. A key is the end of a field's path, and a field without one is named as in the manifest.

/** A label, and a hint in place of the schema's description. */
const FIELDS = {
  "recording.path": ["Video or folder", "A video, a folder of images or a trace file, in this folder."],
  "recording.stepEnds": [
    "When each step ends",
    "For a video of a task: the times at which a step is done, like 12s, 31.5s.",
  ],
  "rendered.task": ["LEGO model", "What people build. The default is the turtle."],
  "conversations.path": ["File of conversations", "JSONL, with one conversation on each line."],
  "synthetic.turns": ["Questions in a conversation", ""],
  "synthetic.questionTokens": ["Tokens in a question", "On average."],
  "synthetic.replyTokens": ["Tokens in a reply", "On average."],
  "domains.task": ["Task", ""],
  "domains.shift": ["Classes in the new domains", "A domain is one kind of surroundings, such as dusk or haze."],
  "domains.period": ["How long each domain lasts", "It bounds the time to adapt. Empty: until its images run out."],
  "domains.sources": ["Data sets", "They are merged. A pretrained model needs none."],
  "domains.targets": ["Domains", "In the order in which they arrive."],
  dataset: ["From the catalogue", "The catalogue knows a public data set's classes and domains."],
  classes: ["Classes", "Use only these, like cat, dog or 0, 1, 2. The default is all."],
  "spec.users": ["Number of users"],
  "spec.groups": [
    "Groups",
    "Users who differ in their link, behaviour or application. A group's own settings replace the others.",
  ],
  "camera.resolution": ["Frame size", "Frames are scaled to fit, like 640x640. Empty: as recorded."],
  "periodic.interval": ["Time between frames", "100ms is 10 frames a second. Empty: every frame."],
  "conversation.wordsPerMinute": ["Reading speed", "In words per minute."],
  "conversation.thinkTime": ["Time to think", "From the end of reading to the next question."],
  "link.preset": ["Typical link", "Each user has a link of their own."],
  "link.delay": ["One-way delay", "Half of the round trip."],
  "link.rate": ["Speed", ""],
  "link.loss": ["Packet loss", ""],
  app: ["Application", ""],
  command: ["Command", "As you would type it in this folder. It must listen on 127.0.0.1, at the port in $PORT."],
  endpoint: ["Address", "Like http://localhost:8000/detect."],
  "backend.replicas": ["Replicas", "Copies of the service, over which users are spread. The default is 1."],
  "backend.pools": ["Pools", "Several sites or applications, each with instances of its own."],
  "http.path": ["Path", "Where frames are posted, like /detect."],
  "http.multipart": ["Post the JPEG in a form", "Otherwise it is the body of the request."],
  "multipart.field": ["Form field", ""],
  "openai.extraBody": ["Further request fields", "Like max_tokens: 64, temperature: 0."],
  "objective.profile": ["Kind of application", "Published bounds. Or give your own answer time."],
  "objective.flawless": ["Answer within", "A slower answer is late. Empty: the kind of application decides."],
  "objective.percentile": [
    "Percent in time",
    "The share of answers that must keep the bound. Each user weighs the same.",
  ],
  "objective.firstToken": ["First token within", "From the end of a question to the start of its reply."],
  "objective.betweenTokens": ["Time between tokens", "The mean within one reply."],
  "objective.minAccuracy": ["Least accuracy", "A late or lost answer counts as wrong."],
  accuracy: [
    "Check that answers are right",
    "Against your labels, or against the service's own unhurried answers.",
  ],
  capacity: ["Search for the capacity", "The most users for whom the service is good enough."],
  "capacity.maxUsers": ["Most users to try", ""],
  sweep: ["Compare settings", "A sweep runs every combination of the values that you give."],
  "sweep.axes": ["Settings to vary", ""],
  "axes.path": ["Setting", "Begin to type, and choose among the suggestions."],
  "axes.values": ["Values", "Like 1, 5, 10."],
  "spec.duration": ["Length of a run", "Empty: users play the trace once, or the search decides."],
  "spec.repetitions": ["Repetitions", "Of each run. More give narrower intervals."],
  "vision.model": [
    "Model",
    "Choose one, or name torchvision/NAME, timm/NAME, transformers/OWNER/NAME or module:function.",
  ],
  "compression.pruning": ["Prune it", "Whole channels are removed, so the model is smaller and faster."],
  "compression.quantisation": ["Quantise it", "To int8, under ONNX Runtime."],
  "method.name": ["Method", "How the model changes itself without labels."],
  "vision.protocol": ["Scored on", ""],
  "vision.search": ["Tune its parameters first", "On corrupted images of the source."],
  "vision.device": ["Processor", "cpu or cuda."],
  "backend.nodeSelector": [
    "Board or node",
    "Its labels on a cluster, like example.com/device: jetson-tx2. A local run ignores them.",
  ],
  "metadata.name": ["Name", "Names the manifest and its results."],
  openai: ["OpenAI"],
};

/** By the object that has several kinds: the question, and what it means to give none. */
const CHOICES = {
  spec: ["Frames or questions"],
  recording: ["Where it is"],
  conversations: ["Conversations"],
  camera: ["What it shows"],
  domains: ["How they are chosen"],
  sources: ["Where it is", "In the catalogue's usual folder"],
  targets: ["Where it is", "In the catalogue's usual folder"],
  among: ["Where it is", "In the catalogue's usual folder"],
  model: ["Behaviour", "Default: stream to a vision model, talk, or follow steps"],
  sampling: ["Which frames are sent"],
  arrival: ["When users start"],
  backend: ["Service", "Each pool has its own"],
  pools: ["Service", "The same as the backend"],
  protocol: ["Protocol", "Gabriel (default)"],
  grpc: ["What is called"],
  method: ["Whose method"],
  weights: ["Where they are", "The model's usual ones"],
  accuracy: ["An answer is"],
  observe: ["Found by"],
  headers: ["Its value"],
};

/** Of the kinds of such an object, and of a field with a fixed set of values. */
const OPTIONS = {
  spec: {
    recording: "My own video or images",
    rendered: "A synthetic LEGO task",
    domains: "Labelled data sets",
    conversations: "Conversations",
  },
  domains: { targets: "Listed in order", pairs: "Drawn at random, in pairs" },
  model: {
    stoic: "Patient people who follow steps",
    human: "People who slow down after delays",
    stream: "Cameras that stream",
    conversation: "People who talk with an assistant",
    custom: "A Python class of my own",
  },
  sampling: {
    greedy: "The newest, as soon as possible",
    periodic: "At even intervals",
    hold: "After a pause in each step",
    ideal: "Only finished steps",
    aperiodic: "More as a step nears its end",
  },
  arrival: { window: "At random within a window", ramp: "One after another", poisson: "They come and go" },
  protocol: {
    gabriel: "Gabriel",
    legacyGabriel: "Gabriel's first protocol",
    http: "HTTP",
    openai: "OpenAI's API",
    websocket: "WebSocket",
    grpc: "gRPC",
    custom: "A Python class of my own",
    heldOut: "Held out: images that it did not adapt on",
    online: "Online: each image, before adapting on it",
  },
  method: { name: "Built in", import: "A Python class of my own" },
  accuracy: {
    label: "A label",
    boxes: "A list of boxes",
    text: "Text",
    number: "A number",
    reported: "Scored by the service",
  },
  shift: {
    closeSet: "The same (close-set)",
    partial: "Some are missing (partial)",
    openSet: "Some are new (open-set)",
    universal: "Some missing, some new (universal)",
  },
  preset: {
    goodWifi: "Good Wi-Fi",
    weakWifi: "Weak Wi-Fi",
    lte: "LTE",
    "5g": "5G",
    distantCloud: "A distant cloud",
  },
  profile: {
    assembly: "Assembly, 600 ms",
    face: "Face recognition, 370 ms",
    workout: "Workout, 300 ms",
    "ping-pong": "Ping-pong, 150 ms",
    pool: "Pool, 95 ms",
  },
  app: { lego: "The LEGO assistant", vision: "A vision model", footprint: "A stand-in for a measured one" },
  any: {
    path: "In this folder",
    url: "At an address to download",
    claim: "On a cluster's volume",
    digest: "Pushed to a cluster before",
    synthetic: "Synthetic",
    zoo: "Among torchvision's data sets",
    hub: "On the Hugging Face hub",
    app: "A built-in application",
    command: "A command that starts it",
    endpoint: "One that runs already",
    template: "A container on a cluster",
    valueFrom: "From a Secret",
    true: "yes",
    false: "no",
  },
};

/** What it means to leave such a field out, where the schema has no default to show. */
const UNSET = {
  "rendered.task": "Default: turtle",
  "link.preset": "None",
  "objective.profile": "Default: assembly, unless you give a time",
  "method.name": "Default: sourceOnly, no adapting",
  "vision.protocol": "Default: held out on a device, online when served",
};

const keysOf = (path) => path.filter((key) => typeof key === "string");
const own = (table, key) => (table && Object.hasOwn(table, key) ? table[key] : undefined);

export function spelt(name) {
  const words = String(name).replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  const whole = words.replace(/\b(api|cpu|gpu|url|fps|jpeg|tls|http)\b/, (letters) => letters.toUpperCase());
  return whole.charAt(0).toUpperCase() + whole.slice(1);
}

export function wordsFor(path, schema = {}) {
  const keys = keysOf(path);
  const [label, hint] = own(FIELDS, keys.slice(-2).join(".")) ?? own(FIELDS, keys.at(-1)) ?? [];
  return {
    label: label ?? spelt(path.at(-1)),
    hint: hint ?? schema.description,
    unset: own(UNSET, keys.slice(-2).join(".")) ?? "Not set",
  };
}

export function choiceFor(path) {
  const [label = "Kind", none = "None"] = own(CHOICES, keysOf(path).at(-1)) ?? [];
  return { label, none };
}

/** Undefined where the manifest's own word is the best. */
export function optionFor(path, value) {
  return own(own(OPTIONS, keysOf(path).at(-1)), value) ?? own(OPTIONS.any, value);
}
