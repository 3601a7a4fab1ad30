# Generated from core/cloudletbench/resources by hack/generate_crds.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: userpopulations.cloudletbench.dev
spec:
  group: cloudletbench.dev
  scope: Namespaced
  names:
    kind: UserPopulation
    listKind: UserPopulationList
    singular: userpopulation
    plural: userpopulations
    shortNames:
    - upop
    categories:
    - cloudletbench
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Users
      type: integer
      jsonPath: .spec.users
    - name: Accepted
      type: string
      jsonPath: .status.conditions[?(@.type=="Accepted")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: 'Emulated users: how many, how they behave, and the links that they sit behind.'
        type: object
        required:
        - spec
        properties:
          apiVersion:
            description: cloudletbench.dev/v1alpha1
            type: string
          kind:
            description: UserPopulation
            type: string
          metadata:
            type: object
          spec:
            description: The users.
            type: object
            x-kubernetes-validations:
            - rule: (has(self.users) && self.users > 0) || (has(self.groups) && self.groups.exists(g, has(g.users)
                && g.users > 0))
              message: 'give users: at least 1'
            properties:
              nodeSelector:
                description: Labels that the node must have. Local runs ignore it.
                type: object
                additionalProperties:
                  type: string
              tolerations:
                description: Taints to tolerate, as in a pod. Local runs ignore it.
                type: array
                maxItems: 64
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              affinity:
                description: Affinity rules, as in a pod. Local runs ignore it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              model:
                description: How a user reacts to feedback. The default is stoic.
                type: object
                x-kubernetes-validations:
                - rule: '(has(self.stoic) ? 1 : 0) + (has(self.human) ? 1 : 0) + (has(self.stream) ? 1 : 0) + (has(self.conversation)
                    ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1'
                  message: give exactly one of stoic, human, stream, conversation, custom
                properties:
                  stoic:
                    description: EdgeDroid's patient user, who plays the trace as recorded and ignores negative
                      feedback.
                    type: object
                    properties:
                      rewind:
                        description: How much of a step's end is replayed when no feedback came.
                        type: string
                        default: 5s
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      maxReplays:
                        description: How many replays of one step the user tries before giving up.
                        type: integer
                        default: 3
                        maximum: 1000
                        minimum: 0
                  human:
                    description: EdgeDroid 2.0's user, who takes a random time for each step, and longer after slow
                      feedback.
                    type: object
                    properties:
                      neuroticism:
                        description: From 0 to 1. The model knows two levels, parted at 0.5. Without it, each user's
                          level is drawn.
                        type: number
                        maximum: 1
                        minimum: 0
                      timing:
                        description: Your own step times, from `cloudletbench users fit`. The default is from EdgeDroid
                          2.0's data.
                        type: object
                        required:
                        - levels
                        properties:
                          memory:
                            description: How many of the latest times-to-feedback make up the rolling one.
                            type: integer
                            default: 12
                            maximum: 1000
                            minimum: 1
                          decay:
                            description: The one that is i steps old has the weight exp(-decay i).
                            type: number
                            default: 0.7
                            maximum: 100
                            minimum: 0
                          highShare:
                            description: The share of people with high neuroticism, for users who are given none.
                            type: string
                            default: 50%
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                          levels:
                            description: From the shortest delay to the longest.
                            type: array
                            minItems: 1
                            maxItems: 32
                            items:
                              type: object
                              required:
                              - low
                              - high
                              properties:
                                upTo:
                                  description: The level holds up to this rolling time-to-feedback. The last level
                                    has none.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                low:
                                  description: For a neuroticism below 0.5.
                                  type: object
                                  required:
                                  - mu
                                  - sigma
                                  - tau
                                  properties:
                                    mu:
                                      description: The mean of the normal part.
                                      type: string
                                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                        ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                    sigma:
                                      description: Its standard deviation.
                                      type: string
                                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                        ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                    tau:
                                      description: The mean of the exponential part.
                                      type: string
                                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                        ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                high:
                                  description: For a neuroticism of 0.5 or more.
                                  type: object
                                  required:
                                  - mu
                                  - sigma
                                  - tau
                                  properties:
                                    mu:
                                      description: The mean of the normal part.
                                      type: string
                                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                        ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                    sigma:
                                      description: Its standard deviation.
                                      type: string
                                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                        ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                    tau:
                                      description: The mean of the exponential part.
                                      type: string
                                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                        ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      stepTimeScale:
                        description: Multiplies every step time, for a task whose steps are shorter or longer than
                          placing a brick.
                        type: number
                        default: 1.0
                        maximum: 1000
                        minimum: 0.001
                      patience:
                        description: Each time that a finished step has been shown for this long without feedback
                          counts as a rewind.
                        type: string
                        default: 5s
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      maxReplays:
                        description: How many rewinds of one step the user bears before giving up.
                        type: integer
                        default: 3
                        maximum: 1000
                        minimum: 0
                      mistakes:
                        description: Building a wrong state, and correcting it after negative feedback. It needs
                          error branches.
                        type: object
                        required:
                        - probability
                        properties:
                          probability:
                            description: The chance of building a wrong state, at each step that has an error branch.
                            type: string
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                      fatigue:
                        description: An assumption of yours, not fitted behaviour.
                        type: object
                        required:
                        - after
                        properties:
                          after:
                            description: Fatigue grows evenly from the user's start, and is full after this long.
                            type: string
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                          slowdown:
                            description: How much longer a step takes at full fatigue.
                            type: string
                            default: 0%
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                          mistakes:
                            description: What full fatigue adds to the chance of a mistake.
                            type: string
                            default: 0%
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                      abandon:
                        description: Giving up after sustained bad latency. An assumption of yours, not fitted behaviour.
                        type: object
                        required:
                        - above
                        properties:
                          above:
                            description: A time-to-feedback above this is a bad one.
                            type: string
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                          times:
                            description: After this many bad ones in a row, the user leaves the task.
                            type: integer
                            default: 3
                            maximum: 1000
                            minimum: 1
                  stream:
                    description: A user with no task, who sends frames whatever the backend does. Each frame has
                      a deadline.
                    type: object
                    properties:
                      deadline:
                        description: From a frame's capture to its answer. The default is the objective's flawless
                          bound, which also holds where it is stated and shorter.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  conversation:
                    description: A person who asks, reads or listens to the reply, thinks, and asks again. It is
                      the default for a TraceSet of conversations.
                    type: object
                    properties:
                      wordsPerMinute:
                        description: How fast a user takes in a reply. The default is that of silent reading; reading
                          aloud is 183.
                        type: number
                        default: 238.0
                        maximum: 1000000000.0
                        minimum: 10
                      thinkTime:
                        description: The mean time from the end of reading to the next question.
                        type: string
                        default: 3s
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      interrupt:
                        description: Without it, users hear every reply out.
                        type: object
                        required:
                        - probability
                        properties:
                          probability:
                            description: The chance that a user cuts a reply short. A request that is still under
                              way is cancelled.
                            type: string
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                          after:
                            description: How long after the reply's first content.
                            type: string
                            default: 2s
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      speechChunk:
                        description: Uploads speech while it is spoken, in chunks of this length. Without it, it
                          is uploaded at its end.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      cacheBust:
                        description: Begins each conversation with a random tag, so that no prefix cache knows it
                          from another user or an earlier run. A shared system prompt stays before the tag.
                        type: boolean
                        default: true
                  custom:
                    description: A model of your own.
                    type: object
                    required:
                    - import
                    properties:
                      import:
                        description: Your own subclass of cloudletbench.users.UserModel, as package.module:Class.
                        type: string
                        maxLength: 512
                        pattern: ^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*:[A-Za-z_][A-Za-z0-9_]*$
                      parameters:
                        description: Passed to its constructor as keyword arguments.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      image:
                        description: An image derived from the emulator's, in which it can be imported. Local runs
                          ignore it.
                        type: string
                        maxLength: 4096
                        pattern: ^[^\x00]+$
                      stepTimeout:
                        description: A user who spends this long in one step gives up, so that a run has an end.
                        type: string
                        default: 120s
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
              sampling:
                description: Which frames are sent. The default is greedy.
                type: object
                x-kubernetes-validations:
                - rule: '(has(self.greedy) ? 1 : 0) + (has(self.periodic) ? 1 : 0) + (has(self.hold) ? 1 : 0) +
                    (has(self.ideal) ? 1 : 0) + (has(self.aperiodic) ? 1 : 0) == 1'
                  message: give exactly one of greedy, periodic, hold, ideal, aperiodic
                properties:
                  greedy:
                    description: Send the camera's newest frame whenever a token is free.
                    type: object
                  periodic:
                    description: Send a frame at even intervals, or as soon after as a token is free.
                    type: object
                    required:
                    - interval
                    properties:
                      interval:
                        description: Between samples, counted from the start of the step, or of the stream.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  hold:
                    description: Send nothing at the start of each step, and then as greedy does.
                    type: object
                    required:
                    - time
                    properties:
                      time:
                        description: How long after the start of a step nothing is sent.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  ideal:
                    description: Send nothing until the step is finished, which no real device knows. It is a bound
                      for the others.
                    type: object
                  aperiodic:
                    description: Send more and more often as the end of the step becomes likely.
                    type: object
                    properties:
                      meanWait:
                        description: The mean time from finishing a step to the next sample. Without it, the samples
                          are timed to use the least energy.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
              camera:
                description: Encodes the trace's frames anew. Without it, they are sent as they are.
                type: object
                properties:
                  resolution:
                    description: Frames are scaled to fit this width and height, and keep their shape.
                    type: string
                    pattern: ^[1-9][0-9]{0,3}x[1-9][0-9]{0,3}$
                  jpegQuality:
                    description: From 1 to 100. The default is the quality that each frame has.
                    type: integer
                    maximum: 100
                    minimum: 1
              energy:
                description: The device's power, from which its energy is modelled. The defaults are EdgeDroid 2.0's.
                type: object
                properties:
                  idleWatts:
                    description: What the device draws while no frame or reply is on its way.
                    type: number
                    default: 0.015
                    maximum: 1000000.0
                    exclusiveMinimum: true
                    minimum: 0
                  communicationWatts:
                    description: What it draws while one is.
                    type: number
                    default: 0.045
                    maximum: 1000000.0
                    exclusiveMinimum: true
                    minimum: 0
              link:
                description: Each user's own link. Without it, traffic is not shaped.
                type: object
                x-kubernetes-validations:
                - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                  message: give at most one of rate, trace
                properties:
                  rate:
                    description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4% of it.
                    type: string
                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                  trace:
                    description: A recorded speed in place of a rate. It plays from the run's start, and loops.
                    type: object
                    x-kubernetes-validations:
                    - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                      message: give exactly one of path, digest
                    properties:
                      path:
                        description: A throughput log, iperf's output or a Mahimahi file, relative to this manifest.
                        type: string
                        maxLength: 4096
                        pattern: ^[^\x00]+$
                      digest:
                        description: A file that was stored before, or that lies in link-traces/ beside this manifest.
                        type: string
                        pattern: ^sha256:[0-9a-f]{64}$
                      unit:
                        description: Of rates for which the file gives none, such as Mbit. ms marks a Mahimahi file.
                        type: string
                        pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                      column:
                        description: The name of the column of rates. The default is the one for this direction.
                        type: string
                        maxLength: 4096
                        pattern: ^[^\x00]+$
                      interval:
                        description: How long each row lasts, whatever its time. For rows without times the default
                          is 1s.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      timeUnit:
                        description: Of times for which the file gives none.
                        type: string
                        enum:
                        - s
                        - ms
                        - us
                      stampedAt:
                        description: Whether a row's time is when its rate starts, which is the default below a
                          header, or when it ends.
                        type: string
                        enum:
                        - start
                        - end
                  delay:
                    description: One-way delay, so half of the round trip.
                    type: string
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  jitter:
                    description: Each packet's delay is drawn evenly from delay - jitter to delay + jitter, and
                      is never below 0.
                    type: string
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  reorder:
                    description: Lets jitter change the order of packets. Otherwise a packet waits for the one ahead
                      of it.
                    type: boolean
                  loss:
                    description: The share of packets lost at random. With burstLoss, it applies between bursts.
                    type: string
                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  burstLoss:
                    description: Loss that comes in bursts, after Gilbert and Elliott.
                    type: object
                    required:
                    - start
                    - end
                    properties:
                      start:
                        description: The chance, at each packet, that a burst begins. 0% turns bursts off.
                        type: string
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                      end:
                        description: The chance, at each packet of a burst, that it ends. At 25%, the mean burst
                          is 4 packets long.
                        type: string
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                      loss:
                        description: The share of packets lost during a burst. The default is 100%.
                        type: string
                        default: 100%
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  queueLimit:
                    description: How many packets may wait, besides those that rate x delay keeps in flight. More
                      are dropped. The default is 1000, or rate x delay if that is more.
                    type: integer
                    maximum: 1000000
                    minimum: 1
                  slots:
                    description: Holds packets back and releases them together, as a radio does that waits for its
                      turn.
                    type: object
                    required:
                    - minGap
                    - maxGap
                    properties:
                      minGap:
                        description: The shortest time from one slot to the next.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      maxGap:
                        description: The longest. 0ms turns slots off.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  preset:
                    description: A typical link to start from. Other fields override it.
                    type: string
                    enum:
                    - goodWifi
                    - weakWifi
                    - lte
                    - 5g
                    - distantCloud
                  uplink:
                    description: Overrides for the way to the backend.
                    type: object
                    x-kubernetes-validations:
                    - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                      message: give at most one of rate, trace
                    properties:
                      rate:
                        description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4% of it.
                        type: string
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                      trace:
                        description: A recorded speed in place of a rate. It plays from the run's start, and loops.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                          message: give exactly one of path, digest
                        properties:
                          path:
                            description: A throughput log, iperf's output or a Mahimahi file, relative to this manifest.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                          digest:
                            description: A file that was stored before, or that lies in link-traces/ beside this
                              manifest.
                            type: string
                            pattern: ^sha256:[0-9a-f]{64}$
                          unit:
                            description: Of rates for which the file gives none, such as Mbit. ms marks a Mahimahi
                              file.
                            type: string
                            pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                          column:
                            description: The name of the column of rates. The default is the one for this direction.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                          interval:
                            description: How long each row lasts, whatever its time. For rows without times the
                              default is 1s.
                            type: string
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                          timeUnit:
                            description: Of times for which the file gives none.
                            type: string
                            enum:
                            - s
                            - ms
                            - us
                          stampedAt:
                            description: Whether a row's time is when its rate starts, which is the default below
                              a header, or when it ends.
                            type: string
                            enum:
                            - start
                            - end
                      delay:
                        description: One-way delay, so half of the round trip.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      jitter:
                        description: Each packet's delay is drawn evenly from delay - jitter to delay + jitter,
                          and is never below 0.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      reorder:
                        description: Lets jitter change the order of packets. Otherwise a packet waits for the one
                          ahead of it.
                        type: boolean
                      loss:
                        description: The share of packets lost at random. With burstLoss, it applies between bursts.
                        type: string
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                      burstLoss:
                        description: Loss that comes in bursts, after Gilbert and Elliott.
                        type: object
                        required:
                        - start
                        - end
                        properties:
                          start:
                            description: The chance, at each packet, that a burst begins. 0% turns bursts off.
                            type: string
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                          end:
                            description: The chance, at each packet of a burst, that it ends. At 25%, the mean burst
                              is 4 packets long.
                            type: string
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                          loss:
                            description: The share of packets lost during a burst. The default is 100%.
                            type: string
                            default: 100%
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                      queueLimit:
                        description: How many packets may wait, besides those that rate x delay keeps in flight.
                          More are dropped. The default is 1000, or rate x delay if that is more.
                        type: integer
                        maximum: 1000000
                        minimum: 1
                      slots:
                        description: Holds packets back and releases them together, as a radio does that waits for
                          its turn.
                        type: object
                        required:
                        - minGap
                        - maxGap
                        properties:
                          minGap:
                            description: The shortest time from one slot to the next.
                            type: string
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                          maxGap:
                            description: The longest. 0ms turns slots off.
                            type: string
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  downlink:
                    description: Overrides for the way back.
                    type: object
                    x-kubernetes-validations:
                    - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                      message: give at most one of rate, trace
                    properties:
                      rate:
                        description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4% of it.
                        type: string
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                      trace:
                        description: A recorded speed in place of a rate. It plays from the run's start, and loops.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                          message: give exactly one of path, digest
                        properties:
                          path:
                            description: A throughput log, iperf's output or a Mahimahi file, relative to this manifest.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                          digest:
                            description: A file that was stored before, or that lies in link-traces/ beside this
                              manifest.
                            type: string
                            pattern: ^sha256:[0-9a-f]{64}$
                          unit:
                            description: Of rates for which the file gives none, such as Mbit. ms marks a Mahimahi
                              file.
                            type: string
                            pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                          column:
                            description: The name of the column of rates. The default is the one for this direction.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                          interval:
                            description: How long each row lasts, whatever its time. For rows without times the
                              default is 1s.
                            type: string
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                          timeUnit:
                            description: Of times for which the file gives none.
                            type: string
                            enum:
                            - s
                            - ms
                            - us
                          stampedAt:
                            description: Whether a row's time is when its rate starts, which is the default below
                              a header, or when it ends.
                            type: string
                            enum:
                            - start
                            - end
                      delay:
                        description: One-way delay, so half of the round trip.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      jitter:
                        description: Each packet's delay is drawn evenly from delay - jitter to delay + jitter,
                          and is never below 0.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      reorder:
                        description: Lets jitter change the order of packets. Otherwise a packet waits for the one
                          ahead of it.
                        type: boolean
                      loss:
                        description: The share of packets lost at random. With burstLoss, it applies between bursts.
                        type: string
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                      burstLoss:
                        description: Loss that comes in bursts, after Gilbert and Elliott.
                        type: object
                        required:
                        - start
                        - end
                        properties:
                          start:
                            description: The chance, at each packet, that a burst begins. 0% turns bursts off.
                            type: string
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                          end:
                            description: The chance, at each packet of a burst, that it ends. At 25%, the mean burst
                              is 4 packets long.
                            type: string
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                          loss:
                            description: The share of packets lost during a burst. The default is 100%.
                            type: string
                            default: 100%
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                      queueLimit:
                        description: How many packets may wait, besides those that rate x delay keeps in flight.
                          More are dropped. The default is 1000, or rate x delay if that is more.
                        type: integer
                        maximum: 1000000
                        minimum: 1
                      slots:
                        description: Holds packets back and releases them together, as a radio does that waits for
                          its turn.
                        type: object
                        required:
                        - minGap
                        - maxGap
                        properties:
                          minGap:
                            description: The shortest time from one slot to the next.
                            type: string
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                          maxGap:
                            description: The longest. 0ms turns slots off.
                            type: string
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  bottleneck:
                    description: A speed that the group's users share in turns, like one access point, after each
                      one's own link. They must fit in one emulator.
                    type: object
                    x-kubernetes-validations:
                    - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                      message: give at most one of rate, trace
                    properties:
                      rate:
                        description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4% of it.
                        type: string
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                      trace:
                        description: A recorded speed in place of a rate. It plays from the run's start, and loops.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                          message: give exactly one of path, digest
                        properties:
                          path:
                            description: A throughput log, iperf's output or a Mahimahi file, relative to this manifest.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                          digest:
                            description: A file that was stored before, or that lies in link-traces/ beside this
                              manifest.
                            type: string
                            pattern: ^sha256:[0-9a-f]{64}$
                          unit:
                            description: Of rates for which the file gives none, such as Mbit. ms marks a Mahimahi
                              file.
                            type: string
                            pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                          column:
                            description: The name of the column of rates. The default is the one for this direction.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                          interval:
                            description: How long each row lasts, whatever its time. For rows without times the
                              default is 1s.
                            type: string
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                          timeUnit:
                            description: Of times for which the file gives none.
                            type: string
                            enum:
                            - s
                            - ms
                            - us
                          stampedAt:
                            description: Whether a row's time is when its rate starts, which is the default below
                              a header, or when it ends.
                            type: string
                            enum:
                            - start
                            - end
                      name:
                        description: Groups whose bottlenecks have the same name share one, such as the site's uplink.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      uplink:
                        description: Overrides for the way to the backend.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                          message: give at most one of rate, trace
                        properties:
                          rate:
                            description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4%
                              of it.
                            type: string
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                          trace:
                            description: A recorded speed in place of a rate. It plays from the run's start, and
                              loops.
                            type: object
                            x-kubernetes-validations:
                            - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                              message: give exactly one of path, digest
                            properties:
                              path:
                                description: A throughput log, iperf's output or a Mahimahi file, relative to this
                                  manifest.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              digest:
                                description: A file that was stored before, or that lies in link-traces/ beside
                                  this manifest.
                                type: string
                                pattern: ^sha256:[0-9a-f]{64}$
                              unit:
                                description: Of rates for which the file gives none, such as Mbit. ms marks a Mahimahi
                                  file.
                                type: string
                                pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                              column:
                                description: The name of the column of rates. The default is the one for this direction.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              interval:
                                description: How long each row lasts, whatever its time. For rows without times
                                  the default is 1s.
                                type: string
                                pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                    ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                              timeUnit:
                                description: Of times for which the file gives none.
                                type: string
                                enum:
                                - s
                                - ms
                                - us
                              stampedAt:
                                description: Whether a row's time is when its rate starts, which is the default
                                  below a header, or when it ends.
                                type: string
                                enum:
                                - start
                                - end
                      downlink:
                        description: Overrides for the way back.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                          message: give at most one of rate, trace
                        properties:
                          rate:
                            description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4%
                              of it.
                            type: string
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                          trace:
                            description: A recorded speed in place of a rate. It plays from the run's start, and
                              loops.
                            type: object
                            x-kubernetes-validations:
                            - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                              message: give exactly one of path, digest
                            properties:
                              path:
                                description: A throughput log, iperf's output or a Mahimahi file, relative to this
                                  manifest.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              digest:
                                description: A file that was stored before, or that lies in link-traces/ beside
                                  this manifest.
                                type: string
                                pattern: ^sha256:[0-9a-f]{64}$
                              unit:
                                description: Of rates for which the file gives none, such as Mbit. ms marks a Mahimahi
                                  file.
                                type: string
                                pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                              column:
                                description: The name of the column of rates. The default is the one for this direction.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              interval:
                                description: How long each row lasts, whatever its time. For rows without times
                                  the default is 1s.
                                type: string
                                pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                    ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                              timeUnit:
                                description: Of times for which the file gives none.
                                type: string
                                enum:
                                - s
                                - ms
                                - us
                              stampedAt:
                                description: Whether a row's time is when its rate starts, which is the default
                                  below a header, or when it ends.
                                type: string
                                enum:
                                - start
                                - end
                  schedule:
                    description: Changes during the run, in order of time. What a change leaves out stays as it
                      was, except that a preset replaces all but the bottleneck.
                    type: array
                    maxItems: 256
                    items:
                      type: object
                      required:
                      - at
                      x-kubernetes-validations:
                      - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                        message: give at most one of rate, trace
                      properties:
                        rate:
                          description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4% of
                            it.
                          type: string
                          pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                        trace:
                          description: A recorded speed in place of a rate. It plays from the run's start, and loops.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                            message: give exactly one of path, digest
                          properties:
                            path:
                              description: A throughput log, iperf's output or a Mahimahi file, relative to this
                                manifest.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                            digest:
                              description: A file that was stored before, or that lies in link-traces/ beside this
                                manifest.
                              type: string
                              pattern: ^sha256:[0-9a-f]{64}$
                            unit:
                              description: Of rates for which the file gives none, such as Mbit. ms marks a Mahimahi
                                file.
                              type: string
                              pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                            column:
                              description: The name of the column of rates. The default is the one for this direction.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                            interval:
                              description: How long each row lasts, whatever its time. For rows without times the
                                default is 1s.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            timeUnit:
                              description: Of times for which the file gives none.
                              type: string
                              enum:
                              - s
                              - ms
                              - us
                            stampedAt:
                              description: Whether a row's time is when its rate starts, which is the default below
                                a header, or when it ends.
                              type: string
                              enum:
                              - start
                              - end
                        delay:
                          description: One-way delay, so half of the round trip.
                          type: string
                          pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                              ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        jitter:
                          description: Each packet's delay is drawn evenly from delay - jitter to delay + jitter,
                            and is never below 0.
                          type: string
                          pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                              ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        reorder:
                          description: Lets jitter change the order of packets. Otherwise a packet waits for the
                            one ahead of it.
                          type: boolean
                        loss:
                          description: The share of packets lost at random. With burstLoss, it applies between bursts.
                          type: string
                          pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        burstLoss:
                          description: Loss that comes in bursts, after Gilbert and Elliott.
                          type: object
                          required:
                          - start
                          - end
                          properties:
                            start:
                              description: The chance, at each packet, that a burst begins. 0% turns bursts off.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            end:
                              description: The chance, at each packet of a burst, that it ends. At 25%, the mean
                                burst is 4 packets long.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            loss:
                              description: The share of packets lost during a burst. The default is 100%.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        queueLimit:
                          description: How many packets may wait, besides those that rate x delay keeps in flight.
                            More are dropped. The default is 1000, or rate x delay if that is more.
                          type: integer
                          maximum: 1000000
                          minimum: 1
                        slots:
                          description: Holds packets back and releases them together, as a radio does that waits
                            for its turn.
                          type: object
                          required:
                          - minGap
                          - maxGap
                          properties:
                            minGap:
                              description: The shortest time from one slot to the next.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            maxGap:
                              description: The longest. 0ms turns slots off.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        preset:
                          description: A typical link to start from. Other fields override it.
                          type: string
                          enum:
                          - goodWifi
                          - weakWifi
                          - lte
                          - 5g
                          - distantCloud
                        uplink:
                          description: Overrides for the way to the backend.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                            message: give at most one of rate, trace
                          properties:
                            rate:
                              description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4%
                                of it.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                            trace:
                              description: A recorded speed in place of a rate. It plays from the run's start, and
                                loops.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                message: give exactly one of path, digest
                              properties:
                                path:
                                  description: A throughput log, iperf's output or a Mahimahi file, relative to
                                    this manifest.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                digest:
                                  description: A file that was stored before, or that lies in link-traces/ beside
                                    this manifest.
                                  type: string
                                  pattern: ^sha256:[0-9a-f]{64}$
                                unit:
                                  description: Of rates for which the file gives none, such as Mbit. ms marks a
                                    Mahimahi file.
                                  type: string
                                  pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                column:
                                  description: The name of the column of rates. The default is the one for this
                                    direction.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                interval:
                                  description: How long each row lasts, whatever its time. For rows without times
                                    the default is 1s.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                timeUnit:
                                  description: Of times for which the file gives none.
                                  type: string
                                  enum:
                                  - s
                                  - ms
                                  - us
                                stampedAt:
                                  description: Whether a row's time is when its rate starts, which is the default
                                    below a header, or when it ends.
                                  type: string
                                  enum:
                                  - start
                                  - end
                            delay:
                              description: One-way delay, so half of the round trip.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            jitter:
                              description: Each packet's delay is drawn evenly from delay - jitter to delay + jitter,
                                and is never below 0.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            reorder:
                              description: Lets jitter change the order of packets. Otherwise a packet waits for
                                the one ahead of it.
                              type: boolean
                            loss:
                              description: The share of packets lost at random. With burstLoss, it applies between
                                bursts.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            burstLoss:
                              description: Loss that comes in bursts, after Gilbert and Elliott.
                              type: object
                              required:
                              - start
                              - end
                              properties:
                                start:
                                  description: The chance, at each packet, that a burst begins. 0% turns bursts
                                    off.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                end:
                                  description: The chance, at each packet of a burst, that it ends. At 25%, the
                                    mean burst is 4 packets long.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                loss:
                                  description: The share of packets lost during a burst. The default is 100%.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            queueLimit:
                              description: How many packets may wait, besides those that rate x delay keeps in flight.
                                More are dropped. The default is 1000, or rate x delay if that is more.
                              type: integer
                              maximum: 1000000
                              minimum: 1
                            slots:
                              description: Holds packets back and releases them together, as a radio does that waits
                                for its turn.
                              type: object
                              required:
                              - minGap
                              - maxGap
                              properties:
                                minGap:
                                  description: The shortest time from one slot to the next.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                maxGap:
                                  description: The longest. 0ms turns slots off.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        downlink:
                          description: Overrides for the way back.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                            message: give at most one of rate, trace
                          properties:
                            rate:
                              description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4%
                                of it.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                            trace:
                              description: A recorded speed in place of a rate. It plays from the run's start, and
                                loops.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                message: give exactly one of path, digest
                              properties:
                                path:
                                  description: A throughput log, iperf's output or a Mahimahi file, relative to
                                    this manifest.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                digest:
                                  description: A file that was stored before, or that lies in link-traces/ beside
                                    this manifest.
                                  type: string
                                  pattern: ^sha256:[0-9a-f]{64}$
                                unit:
                                  description: Of rates for which the file gives none, such as Mbit. ms marks a
                                    Mahimahi file.
                                  type: string
                                  pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                column:
                                  description: The name of the column of rates. The default is the one for this
                                    direction.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                interval:
                                  description: How long each row lasts, whatever its time. For rows without times
                                    the default is 1s.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                timeUnit:
                                  description: Of times for which the file gives none.
                                  type: string
                                  enum:
                                  - s
                                  - ms
                                  - us
                                stampedAt:
                                  description: Whether a row's time is when its rate starts, which is the default
                                    below a header, or when it ends.
                                  type: string
                                  enum:
                                  - start
                                  - end
                            delay:
                              description: One-way delay, so half of the round trip.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            jitter:
                              description: Each packet's delay is drawn evenly from delay - jitter to delay + jitter,
                                and is never below 0.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            reorder:
                              description: Lets jitter change the order of packets. Otherwise a packet waits for
                                the one ahead of it.
                              type: boolean
                            loss:
                              description: The share of packets lost at random. With burstLoss, it applies between
                                bursts.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            burstLoss:
                              description: Loss that comes in bursts, after Gilbert and Elliott.
                              type: object
                              required:
                              - start
                              - end
                              properties:
                                start:
                                  description: The chance, at each packet, that a burst begins. 0% turns bursts
                                    off.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                end:
                                  description: The chance, at each packet of a burst, that it ends. At 25%, the
                                    mean burst is 4 packets long.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                loss:
                                  description: The share of packets lost during a burst. The default is 100%.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            queueLimit:
                              description: How many packets may wait, besides those that rate x delay keeps in flight.
                                More are dropped. The default is 1000, or rate x delay if that is more.
                              type: integer
                              maximum: 1000000
                              minimum: 1
                            slots:
                              description: Holds packets back and releases them together, as a radio does that waits
                                for its turn.
                              type: object
                              required:
                              - minGap
                              - maxGap
                              properties:
                                minGap:
                                  description: The shortest time from one slot to the next.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                maxGap:
                                  description: The longest. 0ms turns slots off.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        bottleneck:
                          description: A speed that the group's users share in turns, like one access point, after
                            each one's own link. They must fit in one emulator.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                            message: give at most one of rate, trace
                          properties:
                            rate:
                              description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4%
                                of it.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                            trace:
                              description: A recorded speed in place of a rate. It plays from the run's start, and
                                loops.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                message: give exactly one of path, digest
                              properties:
                                path:
                                  description: A throughput log, iperf's output or a Mahimahi file, relative to
                                    this manifest.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                digest:
                                  description: A file that was stored before, or that lies in link-traces/ beside
                                    this manifest.
                                  type: string
                                  pattern: ^sha256:[0-9a-f]{64}$
                                unit:
                                  description: Of rates for which the file gives none, such as Mbit. ms marks a
                                    Mahimahi file.
                                  type: string
                                  pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                column:
                                  description: The name of the column of rates. The default is the one for this
                                    direction.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                interval:
                                  description: How long each row lasts, whatever its time. For rows without times
                                    the default is 1s.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                timeUnit:
                                  description: Of times for which the file gives none.
                                  type: string
                                  enum:
                                  - s
                                  - ms
                                  - us
                                stampedAt:
                                  description: Whether a row's time is when its rate starts, which is the default
                                    below a header, or when it ends.
                                  type: string
                                  enum:
                                  - start
                                  - end
                            name:
                              description: Groups whose bottlenecks have the same name share one, such as the site's
                                uplink.
                              type: string
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            uplink:
                              description: Overrides for the way to the backend.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                                message: give at most one of rate, trace
                              properties:
                                rate:
                                  description: The speed, such as 50Mbit. It counts packets' headers, which take
                                    4.4% of it.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                                trace:
                                  description: A recorded speed in place of a rate. It plays from the run's start,
                                    and loops.
                                  type: object
                                  x-kubernetes-validations:
                                  - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                    message: give exactly one of path, digest
                                  properties:
                                    path:
                                      description: A throughput log, iperf's output or a Mahimahi file, relative
                                        to this manifest.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    digest:
                                      description: A file that was stored before, or that lies in link-traces/ beside
                                        this manifest.
                                      type: string
                                      pattern: ^sha256:[0-9a-f]{64}$
                                    unit:
                                      description: Of rates for which the file gives none, such as Mbit. ms marks
                                        a Mahimahi file.
                                      type: string
                                      pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                    column:
                                      description: The name of the column of rates. The default is the one for this
                                        direction.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    interval:
                                      description: How long each row lasts, whatever its time. For rows without
                                        times the default is 1s.
                                      type: string
                                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                        ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                    timeUnit:
                                      description: Of times for which the file gives none.
                                      type: string
                                      enum:
                                      - s
                                      - ms
                                      - us
                                    stampedAt:
                                      description: Whether a row's time is when its rate starts, which is the default
                                        below a header, or when it ends.
                                      type: string
                                      enum:
                                      - start
                                      - end
                            downlink:
                              description: Overrides for the way back.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                                message: give at most one of rate, trace
                              properties:
                                rate:
                                  description: The speed, such as 50Mbit. It counts packets' headers, which take
                                    4.4% of it.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                                trace:
                                  description: A recorded speed in place of a rate. It plays from the run's start,
                                    and loops.
                                  type: object
                                  x-kubernetes-validations:
                                  - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                    message: give exactly one of path, digest
                                  properties:
                                    path:
                                      description: A throughput log, iperf's output or a Mahimahi file, relative
                                        to this manifest.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    digest:
                                      description: A file that was stored before, or that lies in link-traces/ beside
                                        this manifest.
                                      type: string
                                      pattern: ^sha256:[0-9a-f]{64}$
                                    unit:
                                      description: Of rates for which the file gives none, such as Mbit. ms marks
                                        a Mahimahi file.
                                      type: string
                                      pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                    column:
                                      description: The name of the column of rates. The default is the one for this
                                        direction.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    interval:
                                      description: How long each row lasts, whatever its time. For rows without
                                        times the default is 1s.
                                      type: string
                                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                        ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                    timeUnit:
                                      description: Of times for which the file gives none.
                                      type: string
                                      enum:
                                      - s
                                      - ms
                                      - us
                                    stampedAt:
                                      description: Whether a row's time is when its rate starts, which is the default
                                        below a header, or when it ends.
                                      type: string
                                      enum:
                                      - start
                                      - end
                        at:
                          description: When the change happens, from the run's start.
                          type: string
                          pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                              ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
              tokens:
                description: How many frames a user may have in flight. The default is 1, and for stream users as
                  many as the backend grants, up to 64.
                type: integer
                maximum: 64
                minimum: 1
              frameTimeout:
                description: After this long without a reply, a frame is lost and its token is free. In a conversation
                  it is the longest wait for a reply's first or next content, after which the user leaves. The default
                  is 10s.
                type: string
                pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                    ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
              pool:
                description: The backend pool that serves these users. Needed where the Experiment has several.
                type: string
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
              usersPerNode:
                description: Gives each emulator pod this many users at most, and a node of its own.
                type: integer
                maximum: 100000
                minimum: 1
              users:
                description: How many users there are, besides those of groups that have a fixed number.
                type: integer
                maximum: 100000
                minimum: 0
              arrival:
                description: When users start. The default is a window of 10s. A capacity search spreads the starts
                  over the length of the task instead.
                type: object
                x-kubernetes-validations:
                - rule: '(has(self.window) ? 1 : 0) + (has(self.ramp) ? 1 : 0) + (has(self.poisson) ? 1 : 0) ==
                    1'
                  message: give exactly one of window, ramp, poisson
                properties:
                  window:
                    description: Each user starts at a random time within this window.
                    type: string
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  ramp:
                    description: Users start at even intervals, the first at once and the last after this long.
                    type: string
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  poisson:
                    description: Users come one by one at random, and leave again. `users` is then how many come
                      in all. It goes with neither a duration nor a capacity search.
                    type: object
                    required:
                    - interval
                    x-kubernetes-validations:
                    - rule: '!has(self.sessionLengths) || has(self.session)'
                      message: sessionLengths needs session
                    properties:
                      interval:
                        description: The mean time between two arrivals.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      session:
                        description: How long a user stays on average, doing the task again and again. Without it,
                          each does it once.
                        type: string
                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                            ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      sessionLengths:
                        description: How the lengths of sessions are distributed. The default is exponential.
                        type: string
                        enum:
                        - exponential
                        - fixed
              groups:
                description: Kinds of user. Users are split by weight, by largest remainder. A field that a group
                  leaves out is taken whole from the population.
                type: array
                minItems: 1
                maxItems: 64
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - name
                items:
                  type: object
                  required:
                  - name
                  properties:
                    nodeSelector:
                      description: Labels that the node must have. Local runs ignore it.
                      type: object
                      additionalProperties:
                        type: string
                    tolerations:
                      description: Taints to tolerate, as in a pod. Local runs ignore it.
                      type: array
                      maxItems: 64
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    affinity:
                      description: Affinity rules, as in a pod. Local runs ignore it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    model:
                      description: How a user reacts to feedback. The default is stoic.
                      type: object
                      x-kubernetes-validations:
                      - rule: '(has(self.stoic) ? 1 : 0) + (has(self.human) ? 1 : 0) + (has(self.stream) ? 1 : 0)
                          + (has(self.conversation) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1'
                        message: give exactly one of stoic, human, stream, conversation, custom
                      properties:
                        stoic:
                          description: EdgeDroid's patient user, who plays the trace as recorded and ignores negative
                            feedback.
                          type: object
                          properties:
                            rewind:
                              description: How much of a step's end is replayed when no feedback came.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            maxReplays:
                              description: How many replays of one step the user tries before giving up.
                              type: integer
                              maximum: 1000
                              minimum: 0
                        human:
                          description: EdgeDroid 2.0's user, who takes a random time for each step, and longer after
                            slow feedback.
                          type: object
                          properties:
                            neuroticism:
                              description: From 0 to 1. The model knows two levels, parted at 0.5. Without it, each
                                user's level is drawn.
                              type: number
                              maximum: 1
                              minimum: 0
                            timing:
                              description: Your own step times, from `cloudletbench users fit`. The default is from
                                EdgeDroid 2.0's data.
                              type: object
                              required:
                              - levels
                              properties:
                                memory:
                                  description: How many of the latest times-to-feedback make up the rolling one.
                                  type: integer
                                  maximum: 1000
                                  minimum: 1
                                decay:
                                  description: The one that is i steps old has the weight exp(-decay i).
                                  type: number
                                  maximum: 100
                                  minimum: 0
                                highShare:
                                  description: The share of people with high neuroticism, for users who are given
                                    none.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                levels:
                                  description: From the shortest delay to the longest.
                                  type: array
                                  minItems: 1
                                  maxItems: 32
                                  items:
                                    type: object
                                    required:
                                    - low
                                    - high
                                    properties:
                                      upTo:
                                        description: The level holds up to this rolling time-to-feedback. The last
                                          level has none.
                                        type: string
                                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                          ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                      low:
                                        description: For a neuroticism below 0.5.
                                        type: object
                                        required:
                                        - mu
                                        - sigma
                                        - tau
                                        properties:
                                          mu:
                                            description: The mean of the normal part.
                                            type: string
                                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                              ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                          sigma:
                                            description: Its standard deviation.
                                            type: string
                                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                              ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                          tau:
                                            description: The mean of the exponential part.
                                            type: string
                                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                              ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                      high:
                                        description: For a neuroticism of 0.5 or more.
                                        type: object
                                        required:
                                        - mu
                                        - sigma
                                        - tau
                                        properties:
                                          mu:
                                            description: The mean of the normal part.
                                            type: string
                                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                              ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                          sigma:
                                            description: Its standard deviation.
                                            type: string
                                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                              ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                          tau:
                                            description: The mean of the exponential part.
                                            type: string
                                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                              ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            stepTimeScale:
                              description: Multiplies every step time, for a task whose steps are shorter or longer
                                than placing a brick.
                              type: number
                              maximum: 1000
                              minimum: 0.001
                            patience:
                              description: Each time that a finished step has been shown for this long without feedback
                                counts as a rewind.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            maxReplays:
                              description: How many rewinds of one step the user bears before giving up.
                              type: integer
                              maximum: 1000
                              minimum: 0
                            mistakes:
                              description: Building a wrong state, and correcting it after negative feedback. It
                                needs error branches.
                              type: object
                              required:
                              - probability
                              properties:
                                probability:
                                  description: The chance of building a wrong state, at each step that has an error
                                    branch.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            fatigue:
                              description: An assumption of yours, not fitted behaviour.
                              type: object
                              required:
                              - after
                              properties:
                                after:
                                  description: Fatigue grows evenly from the user's start, and is full after this
                                    long.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                slowdown:
                                  description: How much longer a step takes at full fatigue.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                mistakes:
                                  description: What full fatigue adds to the chance of a mistake.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            abandon:
                              description: Giving up after sustained bad latency. An assumption of yours, not fitted
                                behaviour.
                              type: object
                              required:
                              - above
                              properties:
                                above:
                                  description: A time-to-feedback above this is a bad one.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                times:
                                  description: After this many bad ones in a row, the user leaves the task.
                                  type: integer
                                  maximum: 1000
                                  minimum: 1
                        stream:
                          description: A user with no task, who sends frames whatever the backend does. Each frame
                            has a deadline.
                          type: object
                          properties:
                            deadline:
                              description: From a frame's capture to its answer. The default is the objective's
                                flawless bound, which also holds where it is stated and shorter.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        conversation:
                          description: A person who asks, reads or listens to the reply, thinks, and asks again.
                            It is the default for a TraceSet of conversations.
                          type: object
                          properties:
                            wordsPerMinute:
                              description: How fast a user takes in a reply. The default is that of silent reading;
                                reading aloud is 183.
                              type: number
                              maximum: 1000000000.0
                              minimum: 10
                            thinkTime:
                              description: The mean time from the end of reading to the next question.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            interrupt:
                              description: Without it, users hear every reply out.
                              type: object
                              required:
                              - probability
                              properties:
                                probability:
                                  description: The chance that a user cuts a reply short. A request that is still
                                    under way is cancelled.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                after:
                                  description: How long after the reply's first content.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            speechChunk:
                              description: Uploads speech while it is spoken, in chunks of this length. Without
                                it, it is uploaded at its end.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            cacheBust:
                              description: Begins each conversation with a random tag, so that no prefix cache knows
                                it from another user or an earlier run. A shared system prompt stays before the
                                tag.
                              type: boolean
                        custom:
                          description: A model of your own.
                          type: object
                          required:
                          - import
                          properties:
                            import:
                              description: Your own subclass of cloudletbench.users.UserModel, as package.module:Class.
                              type: string
                              maxLength: 512
                              pattern: ^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*:[A-Za-z_][A-Za-z0-9_]*$
                            parameters:
                              description: Passed to its constructor as keyword arguments.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            image:
                              description: An image derived from the emulator's, in which it can be imported. Local
                                runs ignore it.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                            stepTimeout:
                              description: A user who spends this long in one step gives up, so that a run has an
                                end.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                    sampling:
                      description: Which frames are sent. The default is greedy.
                      type: object
                      x-kubernetes-validations:
                      - rule: '(has(self.greedy) ? 1 : 0) + (has(self.periodic) ? 1 : 0) + (has(self.hold) ? 1 :
                          0) + (has(self.ideal) ? 1 : 0) + (has(self.aperiodic) ? 1 : 0) == 1'
                        message: give exactly one of greedy, periodic, hold, ideal, aperiodic
                      properties:
                        greedy:
                          description: Send the camera's newest frame whenever a token is free.
                          type: object
                        periodic:
                          description: Send a frame at even intervals, or as soon after as a token is free.
                          type: object
                          required:
                          - interval
                          properties:
                            interval:
                              description: Between samples, counted from the start of the step, or of the stream.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        hold:
                          description: Send nothing at the start of each step, and then as greedy does.
                          type: object
                          required:
                          - time
                          properties:
                            time:
                              description: How long after the start of a step nothing is sent.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        ideal:
                          description: Send nothing until the step is finished, which no real device knows. It is
                            a bound for the others.
                          type: object
                        aperiodic:
                          description: Send more and more often as the end of the step becomes likely.
                          type: object
                          properties:
                            meanWait:
                              description: The mean time from finishing a step to the next sample. Without it, the
                                samples are timed to use the least energy.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                    camera:
                      description: Encodes the trace's frames anew. Without it, they are sent as they are.
                      type: object
                      properties:
                        resolution:
                          description: Frames are scaled to fit this width and height, and keep their shape.
                          type: string
                          pattern: ^[1-9][0-9]{0,3}x[1-9][0-9]{0,3}$
                        jpegQuality:
                          description: From 1 to 100. The default is the quality that each frame has.
                          type: integer
                          maximum: 100
                          minimum: 1
                    energy:
                      description: The device's power, from which its energy is modelled. The defaults are EdgeDroid
                        2.0's.
                      type: object
                      properties:
                        idleWatts:
                          description: What the device draws while no frame or reply is on its way.
                          type: number
                          maximum: 1000000.0
                          exclusiveMinimum: true
                          minimum: 0
                        communicationWatts:
                          description: What it draws while one is.
                          type: number
                          maximum: 1000000.0
                          exclusiveMinimum: true
                          minimum: 0
                    link:
                      description: Each user's own link. Without it, traffic is not shaped.
                      type: object
                      x-kubernetes-validations:
                      - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                        message: give at most one of rate, trace
                      properties:
                        rate:
                          description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4% of
                            it.
                          type: string
                          pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                        trace:
                          description: A recorded speed in place of a rate. It plays from the run's start, and loops.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                            message: give exactly one of path, digest
                          properties:
                            path:
                              description: A throughput log, iperf's output or a Mahimahi file, relative to this
                                manifest.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                            digest:
                              description: A file that was stored before, or that lies in link-traces/ beside this
                                manifest.
                              type: string
                              pattern: ^sha256:[0-9a-f]{64}$
                            unit:
                              description: Of rates for which the file gives none, such as Mbit. ms marks a Mahimahi
                                file.
                              type: string
                              pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                            column:
                              description: The name of the column of rates. The default is the one for this direction.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                            interval:
                              description: How long each row lasts, whatever its time. For rows without times the
                                default is 1s.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            timeUnit:
                              description: Of times for which the file gives none.
                              type: string
                              enum:
                              - s
                              - ms
                              - us
                            stampedAt:
                              description: Whether a row's time is when its rate starts, which is the default below
                                a header, or when it ends.
                              type: string
                              enum:
                              - start
                              - end
                        delay:
                          description: One-way delay, so half of the round trip.
                          type: string
                          pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                              ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        jitter:
                          description: Each packet's delay is drawn evenly from delay - jitter to delay + jitter,
                            and is never below 0.
                          type: string
                          pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                              ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        reorder:
                          description: Lets jitter change the order of packets. Otherwise a packet waits for the
                            one ahead of it.
                          type: boolean
                        loss:
                          description: The share of packets lost at random. With burstLoss, it applies between bursts.
                          type: string
                          pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        burstLoss:
                          description: Loss that comes in bursts, after Gilbert and Elliott.
                          type: object
                          required:
                          - start
                          - end
                          properties:
                            start:
                              description: The chance, at each packet, that a burst begins. 0% turns bursts off.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            end:
                              description: The chance, at each packet of a burst, that it ends. At 25%, the mean
                                burst is 4 packets long.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            loss:
                              description: The share of packets lost during a burst. The default is 100%.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        queueLimit:
                          description: How many packets may wait, besides those that rate x delay keeps in flight.
                            More are dropped. The default is 1000, or rate x delay if that is more.
                          type: integer
                          maximum: 1000000
                          minimum: 1
                        slots:
                          description: Holds packets back and releases them together, as a radio does that waits
                            for its turn.
                          type: object
                          required:
                          - minGap
                          - maxGap
                          properties:
                            minGap:
                              description: The shortest time from one slot to the next.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            maxGap:
                              description: The longest. 0ms turns slots off.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        preset:
                          description: A typical link to start from. Other fields override it.
                          type: string
                          enum:
                          - goodWifi
                          - weakWifi
                          - lte
                          - 5g
                          - distantCloud
                        uplink:
                          description: Overrides for the way to the backend.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                            message: give at most one of rate, trace
                          properties:
                            rate:
                              description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4%
                                of it.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                            trace:
                              description: A recorded speed in place of a rate. It plays from the run's start, and
                                loops.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                message: give exactly one of path, digest
                              properties:
                                path:
                                  description: A throughput log, iperf's output or a Mahimahi file, relative to
                                    this manifest.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                digest:
                                  description: A file that was stored before, or that lies in link-traces/ beside
                                    this manifest.
                                  type: string
                                  pattern: ^sha256:[0-9a-f]{64}$
                                unit:
                                  description: Of rates for which the file gives none, such as Mbit. ms marks a
                                    Mahimahi file.
                                  type: string
                                  pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                column:
                                  description: The name of the column of rates. The default is the one for this
                                    direction.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                interval:
                                  description: How long each row lasts, whatever its time. For rows without times
                                    the default is 1s.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                timeUnit:
                                  description: Of times for which the file gives none.
                                  type: string
                                  enum:
                                  - s
                                  - ms
                                  - us
                                stampedAt:
                                  description: Whether a row's time is when its rate starts, which is the default
                                    below a header, or when it ends.
                                  type: string
                                  enum:
                                  - start
                                  - end
                            delay:
                              description: One-way delay, so half of the round trip.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            jitter:
                              description: Each packet's delay is drawn evenly from delay - jitter to delay + jitter,
                                and is never below 0.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            reorder:
                              description: Lets jitter change the order of packets. Otherwise a packet waits for
                                the one ahead of it.
                              type: boolean
                            loss:
                              description: The share of packets lost at random. With burstLoss, it applies between
                                bursts.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            burstLoss:
                              description: Loss that comes in bursts, after Gilbert and Elliott.
                              type: object
                              required:
                              - start
                              - end
                              properties:
                                start:
                                  description: The chance, at each packet, that a burst begins. 0% turns bursts
                                    off.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                end:
                                  description: The chance, at each packet of a burst, that it ends. At 25%, the
                                    mean burst is 4 packets long.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                loss:
                                  description: The share of packets lost during a burst. The default is 100%.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            queueLimit:
                              description: How many packets may wait, besides those that rate x delay keeps in flight.
                                More are dropped. The default is 1000, or rate x delay if that is more.
                              type: integer
                              maximum: 1000000
                              minimum: 1
                            slots:
                              description: Holds packets back and releases them together, as a radio does that waits
                                for its turn.
                              type: object
                              required:
                              - minGap
                              - maxGap
                              properties:
                                minGap:
                                  description: The shortest time from one slot to the next.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                maxGap:
                                  description: The longest. 0ms turns slots off.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        downlink:
                          description: Overrides for the way back.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                            message: give at most one of rate, trace
                          properties:
                            rate:
                              description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4%
                                of it.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                            trace:
                              description: A recorded speed in place of a rate. It plays from the run's start, and
                                loops.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                message: give exactly one of path, digest
                              properties:
                                path:
                                  description: A throughput log, iperf's output or a Mahimahi file, relative to
                                    this manifest.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                digest:
                                  description: A file that was stored before, or that lies in link-traces/ beside
                                    this manifest.
                                  type: string
                                  pattern: ^sha256:[0-9a-f]{64}$
                                unit:
                                  description: Of rates for which the file gives none, such as Mbit. ms marks a
                                    Mahimahi file.
                                  type: string
                                  pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                column:
                                  description: The name of the column of rates. The default is the one for this
                                    direction.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                interval:
                                  description: How long each row lasts, whatever its time. For rows without times
                                    the default is 1s.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                timeUnit:
                                  description: Of times for which the file gives none.
                                  type: string
                                  enum:
                                  - s
                                  - ms
                                  - us
                                stampedAt:
                                  description: Whether a row's time is when its rate starts, which is the default
                                    below a header, or when it ends.
                                  type: string
                                  enum:
                                  - start
                                  - end
                            delay:
                              description: One-way delay, so half of the round trip.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            jitter:
                              description: Each packet's delay is drawn evenly from delay - jitter to delay + jitter,
                                and is never below 0.
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            reorder:
                              description: Lets jitter change the order of packets. Otherwise a packet waits for
                                the one ahead of it.
                              type: boolean
                            loss:
                              description: The share of packets lost at random. With burstLoss, it applies between
                                bursts.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            burstLoss:
                              description: Loss that comes in bursts, after Gilbert and Elliott.
                              type: object
                              required:
                              - start
                              - end
                              properties:
                                start:
                                  description: The chance, at each packet, that a burst begins. 0% turns bursts
                                    off.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                end:
                                  description: The chance, at each packet of a burst, that it ends. At 25%, the
                                    mean burst is 4 packets long.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                loss:
                                  description: The share of packets lost during a burst. The default is 100%.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            queueLimit:
                              description: How many packets may wait, besides those that rate x delay keeps in flight.
                                More are dropped. The default is 1000, or rate x delay if that is more.
                              type: integer
                              maximum: 1000000
                              minimum: 1
                            slots:
                              description: Holds packets back and releases them together, as a radio does that waits
                                for its turn.
                              type: object
                              required:
                              - minGap
                              - maxGap
                              properties:
                                minGap:
                                  description: The shortest time from one slot to the next.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                maxGap:
                                  description: The longest. 0ms turns slots off.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        bottleneck:
                          description: A speed that the group's users share in turns, like one access point, after
                            each one's own link. They must fit in one emulator.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                            message: give at most one of rate, trace
                          properties:
                            rate:
                              description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4%
                                of it.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                            trace:
                              description: A recorded speed in place of a rate. It plays from the run's start, and
                                loops.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                message: give exactly one of path, digest
                              properties:
                                path:
                                  description: A throughput log, iperf's output or a Mahimahi file, relative to
                                    this manifest.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                digest:
                                  description: A file that was stored before, or that lies in link-traces/ beside
                                    this manifest.
                                  type: string
                                  pattern: ^sha256:[0-9a-f]{64}$
                                unit:
                                  description: Of rates for which the file gives none, such as Mbit. ms marks a
                                    Mahimahi file.
                                  type: string
                                  pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                column:
                                  description: The name of the column of rates. The default is the one for this
                                    direction.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                interval:
                                  description: How long each row lasts, whatever its time. For rows without times
                                    the default is 1s.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                timeUnit:
                                  description: Of times for which the file gives none.
                                  type: string
                                  enum:
                                  - s
                                  - ms
                                  - us
                                stampedAt:
                                  description: Whether a row's time is when its rate starts, which is the default
                                    below a header, or when it ends.
                                  type: string
                                  enum:
                                  - start
                                  - end
                            name:
                              description: Groups whose bottlenecks have the same name share one, such as the site's
                                uplink.
                              type: string
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            uplink:
                              description: Overrides for the way to the backend.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                                message: give at most one of rate, trace
                              properties:
                                rate:
                                  description: The speed, such as 50Mbit. It counts packets' headers, which take
                                    4.4% of it.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                                trace:
                                  description: A recorded speed in place of a rate. It plays from the run's start,
                                    and loops.
                                  type: object
                                  x-kubernetes-validations:
                                  - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                    message: give exactly one of path, digest
                                  properties:
                                    path:
                                      description: A throughput log, iperf's output or a Mahimahi file, relative
                                        to this manifest.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    digest:
                                      description: A file that was stored before, or that lies in link-traces/ beside
                                        this manifest.
                                      type: string
                                      pattern: ^sha256:[0-9a-f]{64}$
                                    unit:
                                      description: Of rates for which the file gives none, such as Mbit. ms marks
                                        a Mahimahi file.
                                      type: string
                                      pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                    column:
                                      description: The name of the column of rates. The default is the one for this
                                        direction.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    interval:
                                      description: How long each row lasts, whatever its time. For rows without
                                        times the default is 1s.
                                      type: string
                                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                        ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                    timeUnit:
                                      description: Of times for which the file gives none.
                                      type: string
                                      enum:
                                      - s
                                      - ms
                                      - us
                                    stampedAt:
                                      description: Whether a row's time is when its rate starts, which is the default
                                        below a header, or when it ends.
                                      type: string
                                      enum:
                                      - start
                                      - end
                            downlink:
                              description: Overrides for the way back.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                                message: give at most one of rate, trace
                              properties:
                                rate:
                                  description: The speed, such as 50Mbit. It counts packets' headers, which take
                                    4.4% of it.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                                trace:
                                  description: A recorded speed in place of a rate. It plays from the run's start,
                                    and loops.
                                  type: object
                                  x-kubernetes-validations:
                                  - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                    message: give exactly one of path, digest
                                  properties:
                                    path:
                                      description: A throughput log, iperf's output or a Mahimahi file, relative
                                        to this manifest.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    digest:
                                      description: A file that was stored before, or that lies in link-traces/ beside
                                        this manifest.
                                      type: string
                                      pattern: ^sha256:[0-9a-f]{64}$
                                    unit:
                                      description: Of rates for which the file gives none, such as Mbit. ms marks
                                        a Mahimahi file.
                                      type: string
                                      pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                    column:
                                      description: The name of the column of rates. The default is the one for this
                                        direction.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    interval:
                                      description: How long each row lasts, whatever its time. For rows without
                                        times the default is 1s.
                                      type: string
                                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                        ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                    timeUnit:
                                      description: Of times for which the file gives none.
                                      type: string
                                      enum:
                                      - s
                                      - ms
                                      - us
                                    stampedAt:
                                      description: Whether a row's time is when its rate starts, which is the default
                                        below a header, or when it ends.
                                      type: string
                                      enum:
                                      - start
                                      - end
                        schedule:
                          description: Changes during the run, in order of time. What a change leaves out stays
                            as it was, except that a preset replaces all but the bottleneck.
                          type: array
                          maxItems: 256
                          items:
                            type: object
                            required:
                            - at
                            x-kubernetes-validations:
                            - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                              message: give at most one of rate, trace
                            properties:
                              rate:
                                description: The speed, such as 50Mbit. It counts packets' headers, which take 4.4%
                                  of it.
                                type: string
                                pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                              trace:
                                description: A recorded speed in place of a rate. It plays from the run's start,
                                  and loops.
                                type: object
                                x-kubernetes-validations:
                                - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                  message: give exactly one of path, digest
                                properties:
                                  path:
                                    description: A throughput log, iperf's output or a Mahimahi file, relative to
                                      this manifest.
                                    type: string
                                    maxLength: 4096
                                    pattern: ^[^\x00]+$
                                  digest:
                                    description: A file that was stored before, or that lies in link-traces/ beside
                                      this manifest.
                                    type: string
                                    pattern: ^sha256:[0-9a-f]{64}$
                                  unit:
                                    description: Of rates for which the file gives none, such as Mbit. ms marks
                                      a Mahimahi file.
                                    type: string
                                    pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                  column:
                                    description: The name of the column of rates. The default is the one for this
                                      direction.
                                    type: string
                                    maxLength: 4096
                                    pattern: ^[^\x00]+$
                                  interval:
                                    description: How long each row lasts, whatever its time. For rows without times
                                      the default is 1s.
                                    type: string
                                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                  timeUnit:
                                    description: Of times for which the file gives none.
                                    type: string
                                    enum:
                                    - s
                                    - ms
                                    - us
                                  stampedAt:
                                    description: Whether a row's time is when its rate starts, which is the default
                                      below a header, or when it ends.
                                    type: string
                                    enum:
                                    - start
                                    - end
                              delay:
                                description: One-way delay, so half of the round trip.
                                type: string
                                pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                    ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                              jitter:
                                description: Each packet's delay is drawn evenly from delay - jitter to delay +
                                  jitter, and is never below 0.
                                type: string
                                pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                    ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                              reorder:
                                description: Lets jitter change the order of packets. Otherwise a packet waits for
                                  the one ahead of it.
                                type: boolean
                              loss:
                                description: The share of packets lost at random. With burstLoss, it applies between
                                  bursts.
                                type: string
                                pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                              burstLoss:
                                description: Loss that comes in bursts, after Gilbert and Elliott.
                                type: object
                                required:
                                - start
                                - end
                                properties:
                                  start:
                                    description: The chance, at each packet, that a burst begins. 0% turns bursts
                                      off.
                                    type: string
                                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                  end:
                                    description: The chance, at each packet of a burst, that it ends. At 25%, the
                                      mean burst is 4 packets long.
                                    type: string
                                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                  loss:
                                    description: The share of packets lost during a burst. The default is 100%.
                                    type: string
                                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                              queueLimit:
                                description: How many packets may wait, besides those that rate x delay keeps in
                                  flight. More are dropped. The default is 1000, or rate x delay if that is more.
                                type: integer
                                maximum: 1000000
                                minimum: 1
                              slots:
                                description: Holds packets back and releases them together, as a radio does that
                                  waits for its turn.
                                type: object
                                required:
                                - minGap
                                - maxGap
                                properties:
                                  minGap:
                                    description: The shortest time from one slot to the next.
                                    type: string
                                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                  maxGap:
                                    description: The longest. 0ms turns slots off.
                                    type: string
                                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                              preset:
                                description: A typical link to start from. Other fields override it.
                                type: string
                                enum:
                                - goodWifi
                                - weakWifi
                                - lte
                                - 5g
                                - distantCloud
                              uplink:
                                description: Overrides for the way to the backend.
                                type: object
                                x-kubernetes-validations:
                                - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                                  message: give at most one of rate, trace
                                properties:
                                  rate:
                                    description: The speed, such as 50Mbit. It counts packets' headers, which take
                                      4.4% of it.
                                    type: string
                                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                                  trace:
                                    description: A recorded speed in place of a rate. It plays from the run's start,
                                      and loops.
                                    type: object
                                    x-kubernetes-validations:
                                    - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                      message: give exactly one of path, digest
                                    properties:
                                      path:
                                        description: A throughput log, iperf's output or a Mahimahi file, relative
                                          to this manifest.
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                      digest:
                                        description: A file that was stored before, or that lies in link-traces/
                                          beside this manifest.
                                        type: string
                                        pattern: ^sha256:[0-9a-f]{64}$
                                      unit:
                                        description: Of rates for which the file gives none, such as Mbit. ms marks
                                          a Mahimahi file.
                                        type: string
                                        pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                      column:
                                        description: The name of the column of rates. The default is the one for
                                          this direction.
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                      interval:
                                        description: How long each row lasts, whatever its time. For rows without
                                          times the default is 1s.
                                        type: string
                                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                          ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                      timeUnit:
                                        description: Of times for which the file gives none.
                                        type: string
                                        enum:
                                        - s
                                        - ms
                                        - us
                                      stampedAt:
                                        description: Whether a row's time is when its rate starts, which is the
                                          default below a header, or when it ends.
                                        type: string
                                        enum:
                                        - start
                                        - end
                                  delay:
                                    description: One-way delay, so half of the round trip.
                                    type: string
                                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                  jitter:
                                    description: Each packet's delay is drawn evenly from delay - jitter to delay
                                      + jitter, and is never below 0.
                                    type: string
                                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                  reorder:
                                    description: Lets jitter change the order of packets. Otherwise a packet waits
                                      for the one ahead of it.
                                    type: boolean
                                  loss:
                                    description: The share of packets lost at random. With burstLoss, it applies
                                      between bursts.
                                    type: string
                                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                  burstLoss:
                                    description: Loss that comes in bursts, after Gilbert and Elliott.
                                    type: object
                                    required:
                                    - start
                                    - end
                                    properties:
                                      start:
                                        description: The chance, at each packet, that a burst begins. 0% turns bursts
                                          off.
                                        type: string
                                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                      end:
                                        description: The chance, at each packet of a burst, that it ends. At 25%,
                                          the mean burst is 4 packets long.
                                        type: string
                                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                      loss:
                                        description: The share of packets lost during a burst. The default is 100%.
                                        type: string
                                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                  queueLimit:
                                    description: How many packets may wait, besides those that rate x delay keeps
                                      in flight. More are dropped. The default is 1000, or rate x delay if that
                                      is more.
                                    type: integer
                                    maximum: 1000000
                                    minimum: 1
                                  slots:
                                    description: Holds packets back and releases them together, as a radio does
                                      that waits for its turn.
                                    type: object
                                    required:
                                    - minGap
                                    - maxGap
                                    properties:
                                      minGap:
                                        description: The shortest time from one slot to the next.
                                        type: string
                                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                          ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                      maxGap:
                                        description: The longest. 0ms turns slots off.
                                        type: string
                                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                          ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                              downlink:
                                description: Overrides for the way back.
                                type: object
                                x-kubernetes-validations:
                                - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                                  message: give at most one of rate, trace
                                properties:
                                  rate:
                                    description: The speed, such as 50Mbit. It counts packets' headers, which take
                                      4.4% of it.
                                    type: string
                                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                                  trace:
                                    description: A recorded speed in place of a rate. It plays from the run's start,
                                      and loops.
                                    type: object
                                    x-kubernetes-validations:
                                    - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                      message: give exactly one of path, digest
                                    properties:
                                      path:
                                        description: A throughput log, iperf's output or a Mahimahi file, relative
                                          to this manifest.
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                      digest:
                                        description: A file that was stored before, or that lies in link-traces/
                                          beside this manifest.
                                        type: string
                                        pattern: ^sha256:[0-9a-f]{64}$
                                      unit:
                                        description: Of rates for which the file gives none, such as Mbit. ms marks
                                          a Mahimahi file.
                                        type: string
                                        pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                      column:
                                        description: The name of the column of rates. The default is the one for
                                          this direction.
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                      interval:
                                        description: How long each row lasts, whatever its time. For rows without
                                          times the default is 1s.
                                        type: string
                                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                          ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                      timeUnit:
                                        description: Of times for which the file gives none.
                                        type: string
                                        enum:
                                        - s
                                        - ms
                                        - us
                                      stampedAt:
                                        description: Whether a row's time is when its rate starts, which is the
                                          default below a header, or when it ends.
                                        type: string
                                        enum:
                                        - start
                                        - end
                                  delay:
                                    description: One-way delay, so half of the round trip.
                                    type: string
                                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                  jitter:
                                    description: Each packet's delay is drawn evenly from delay - jitter to delay
                                      + jitter, and is never below 0.
                                    type: string
                                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                  reorder:
                                    description: Lets jitter change the order of packets. Otherwise a packet waits
                                      for the one ahead of it.
                                    type: boolean
                                  loss:
                                    description: The share of packets lost at random. With burstLoss, it applies
                                      between bursts.
                                    type: string
                                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                  burstLoss:
                                    description: Loss that comes in bursts, after Gilbert and Elliott.
                                    type: object
                                    required:
                                    - start
                                    - end
                                    properties:
                                      start:
                                        description: The chance, at each packet, that a burst begins. 0% turns bursts
                                          off.
                                        type: string
                                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                      end:
                                        description: The chance, at each packet of a burst, that it ends. At 25%,
                                          the mean burst is 4 packets long.
                                        type: string
                                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                      loss:
                                        description: The share of packets lost during a burst. The default is 100%.
                                        type: string
                                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                  queueLimit:
                                    description: How many packets may wait, besides those that rate x delay keeps
                                      in flight. More are dropped. The default is 1000, or rate x delay if that
                                      is more.
                                    type: integer
                                    maximum: 1000000
                                    minimum: 1
                                  slots:
                                    description: Holds packets back and releases them together, as a radio does
                                      that waits for its turn.
                                    type: object
                                    required:
                                    - minGap
                                    - maxGap
                                    properties:
                                      minGap:
                                        description: The shortest time from one slot to the next.
                                        type: string
                                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                          ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                      maxGap:
                                        description: The longest. 0ms turns slots off.
                                        type: string
                                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                          ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                              bottleneck:
                                description: A speed that the group's users share in turns, like one access point,
                                  after each one's own link. They must fit in one emulator.
                                type: object
                                x-kubernetes-validations:
                                - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                                  message: give at most one of rate, trace
                                properties:
                                  rate:
                                    description: The speed, such as 50Mbit. It counts packets' headers, which take
                                      4.4% of it.
                                    type: string
                                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                                  trace:
                                    description: A recorded speed in place of a rate. It plays from the run's start,
                                      and loops.
                                    type: object
                                    x-kubernetes-validations:
                                    - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                      message: give exactly one of path, digest
                                    properties:
                                      path:
                                        description: A throughput log, iperf's output or a Mahimahi file, relative
                                          to this manifest.
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                      digest:
                                        description: A file that was stored before, or that lies in link-traces/
                                          beside this manifest.
                                        type: string
                                        pattern: ^sha256:[0-9a-f]{64}$
                                      unit:
                                        description: Of rates for which the file gives none, such as Mbit. ms marks
                                          a Mahimahi file.
                                        type: string
                                        pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                      column:
                                        description: The name of the column of rates. The default is the one for
                                          this direction.
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                      interval:
                                        description: How long each row lasts, whatever its time. For rows without
                                          times the default is 1s.
                                        type: string
                                        pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                          ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                      timeUnit:
                                        description: Of times for which the file gives none.
                                        type: string
                                        enum:
                                        - s
                                        - ms
                                        - us
                                      stampedAt:
                                        description: Whether a row's time is when its rate starts, which is the
                                          default below a header, or when it ends.
                                        type: string
                                        enum:
                                        - start
                                        - end
                                  name:
                                    description: Groups whose bottlenecks have the same name share one, such as
                                      the site's uplink.
                                    type: string
                                    maxLength: 63
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  uplink:
                                    description: Overrides for the way to the backend.
                                    type: object
                                    x-kubernetes-validations:
                                    - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                                      message: give at most one of rate, trace
                                    properties:
                                      rate:
                                        description: The speed, such as 50Mbit. It counts packets' headers, which
                                          take 4.4% of it.
                                        type: string
                                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                                      trace:
                                        description: A recorded speed in place of a rate. It plays from the run's
                                          start, and loops.
                                        type: object
                                        x-kubernetes-validations:
                                        - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                          message: give exactly one of path, digest
                                        properties:
                                          path:
                                            description: A throughput log, iperf's output or a Mahimahi file, relative
                                              to this manifest.
                                            type: string
                                            maxLength: 4096
                                            pattern: ^[^\x00]+$
                                          digest:
                                            description: A file that was stored before, or that lies in link-traces/
                                              beside this manifest.
                                            type: string
                                            pattern: ^sha256:[0-9a-f]{64}$
                                          unit:
                                            description: Of rates for which the file gives none, such as Mbit. ms
                                              marks a Mahimahi file.
                                            type: string
                                            pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                          column:
                                            description: The name of the column of rates. The default is the one
                                              for this direction.
                                            type: string
                                            maxLength: 4096
                                            pattern: ^[^\x00]+$
                                          interval:
                                            description: How long each row lasts, whatever its time. For rows without
                                              times the default is 1s.
                                            type: string
                                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                              ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                          timeUnit:
                                            description: Of times for which the file gives none.
                                            type: string
                                            enum:
                                            - s
                                            - ms
                                            - us
                                          stampedAt:
                                            description: Whether a row's time is when its rate starts, which is
                                              the default below a header, or when it ends.
                                            type: string
                                            enum:
                                            - start
                                            - end
                                  downlink:
                                    description: Overrides for the way back.
                                    type: object
                                    x-kubernetes-validations:
                                    - rule: '(has(self.rate) ? 1 : 0) + (has(self.trace) ? 1 : 0) <= 1'
                                      message: give at most one of rate, trace
                                    properties:
                                      rate:
                                        description: The speed, such as 50Mbit. It counts packets' headers, which
                                          take 4.4% of it.
                                        type: string
                                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([bB]its?(?:/s|/sec)?|bps|b/s|[kK](?:[bB]its?(?:/s|/sec)?|bps|b/s)|[mM][bB]its?(?:/s|/sec)?|Mbps|Mb/s|[gG][bB]its?(?:/s|/sec)?|Gbps|Gb/s)$
                                      trace:
                                        description: A recorded speed in place of a rate. It plays from the run's
                                          start, and loops.
                                        type: object
                                        x-kubernetes-validations:
                                        - rule: '(has(self.path) ? 1 : 0) + (has(self.digest) ? 1 : 0) == 1'
                                          message: give exactly one of path, digest
                                        properties:
                                          path:
                                            description: A throughput log, iperf's output or a Mahimahi file, relative
                                              to this manifest.
                                            type: string
                                            maxLength: 4096
                                            pattern: ^[^\x00]+$
                                          digest:
                                            description: A file that was stored before, or that lies in link-traces/
                                              beside this manifest.
                                            type: string
                                            pattern: ^sha256:[0-9a-f]{64}$
                                          unit:
                                            description: Of rates for which the file gives none, such as Mbit. ms
                                              marks a Mahimahi file.
                                            type: string
                                            pattern: ^(ms|bit/s|[kKMG]bit(/s)?|[kKMG]?bps|[kKMG]b/s|([kKMG]i?)?B/s)$
                                          column:
                                            description: The name of the column of rates. The default is the one
                                              for this direction.
                                            type: string
                                            maxLength: 4096
                                            pattern: ^[^\x00]+$
                                          interval:
                                            description: How long each row lasts, whatever its time. For rows without
                                              times the default is 1s.
                                            type: string
                                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?)
                                              ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                          timeUnit:
                                            description: Of times for which the file gives none.
                                            type: string
                                            enum:
                                            - s
                                            - ms
                                            - us
                                          stampedAt:
                                            description: Whether a row's time is when its rate starts, which is
                                              the default below a header, or when it ends.
                                            type: string
                                            enum:
                                            - start
                                            - end
                              at:
                                description: When the change happens, from the run's start.
                                type: string
                                pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                    ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                    tokens:
                      description: How many frames a user may have in flight. The default is 1, and for stream users
                        as many as the backend grants, up to 64.
                      type: integer
                      maximum: 64
                      minimum: 1
                    frameTimeout:
                      description: After this long without a reply, a frame is lost and its token is free. In a
                        conversation it is the longest wait for a reply's first or next content, after which the
                        user leaves. The default is 10s.
                      type: string
                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                          ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                    pool:
                      description: The backend pool that serves these users. Needed where the Experiment has several.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    usersPerNode:
                      description: Gives each emulator pod this many users at most, and a node of its own.
                      type: integer
                      maximum: 100000
                      minimum: 1
                    name:
                      description: Names the group in results and in sweep paths.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    weight:
                      description: The group's share of the population's users, relative to the other groups.
                      type: number
                      maximum: 1000000000.0
                      minimum: 0
                    users:
                      description: A fixed number in place of a weight. They come on top of the population's users,
                        and stay as background in a capacity search.
                      type: integer
                      maximum: 100000
                      minimum: 0
                    traceSet:
                      description: What these users replay, in place of the Experiment's TraceSet.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    objective:
                      description: What is good enough for these users. It replaces the Experiment's objective whole.
                      type: object
                      x-kubernetes-validations:
                      - rule: '(has(self.profile) ? 1 : 0) + (has(self.flawless) ? 1 : 0) <= 1'
                        message: give at most one of profile, flawless
                      - rule: '!has(self.unusable) || has(self.flawless) || has(self.firstToken)'
                        message: unusable needs flawless or firstToken
                      properties:
                        profile:
                          description: 'Published bounds for a kind of application. The default is assembly: 600ms
                            and 2.7s.'
                          type: string
                          enum:
                          - assembly
                          - face
                          - workout
                          - ping-pong
                          - pool
                        flawless:
                          description: Your own bound on the round trip of feedback-rich frames or, in a conversation,
                            on a whole reply.
                          type: string
                          pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                              ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        unusable:
                          description: Beyond this the experience is unusable rather than impaired. The default
                            is the flawless bound.
                          type: string
                          pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                              ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        firstToken:
                          description: 'For replies in parts: from the end of the question to the first content,
                            and also how long a reader may be left without text after that. The default is a stated
                            flawless bound, or 1s.'
                          type: string
                          pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                              ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        betweenTokens:
                          description: 'For replies in parts: the mean time between the tokens of one reply. The
                            default is no bound.'
                          type: string
                          pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                              ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                        percentile:
                          description: The percentile of round trips and of waits that must keep the flawless bound.
                            Users weigh the same.
                          type: number
                          maximum: 99.99
                          minimum: 1
                        maxLost:
                          description: The share of sent frames that may be lost.
                          type: string
                          pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        maxRewound:
                          description: The share of steps that may need a rewind.
                          type: string
                          pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        maxGaveUp:
                          description: The share of users who may give up.
                          type: string
                          pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        maxUnserved:
                          description: The share of users whose own service may be bad beyond chance, or who may
                            wait in vain.
                          type: string
                          pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        maxWrong:
                          description: The share of steps that may get positive feedback before they are finished.
                          type: string
                          pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        minAccuracy:
                          description: The least timely accuracy or agreement, in which a late, lost or skipped
                            frame scores 0.
                          type: string
                          pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        keyFrameTolerance:
                          description: How far before its key frame, in the trace's time, a step may count as finished.
                            The default is 500ms, or half of the step's work if that is less.
                          type: string
                          pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                              ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
          status:
            type: object
            properties:
              observedGeneration:
                description: The generation that this status describes.
                type: integer
              conditions:
                description: The latest observations.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      type: string
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                    reason:
                      description: A stable CamelCase name for the cause.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The generation that was judged.
                      type: integer
            description: What the operator has observed.
