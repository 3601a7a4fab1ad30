# Generated from core/cloudletbench/resources by hack/generate_crds.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: experiments.cloudletbench.dev
spec:
  group: cloudletbench.dev
  scope: Namespaced
  names:
    kind: Experiment
    listKind: ExperimentList
    singular: experiment
    plural: experiments
    shortNames:
    - exp
    categories:
    - cloudletbench
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: Runs
      type: string
      jsonPath: .status.progress
    - name: Valid
      type: string
      jsonPath: .status.conditions[?(@.type=="Valid")].status
    - name: Met
      type: string
      jsonPath: .status.conditions[?(@.type=="ObjectiveMet")].status
    - name: Changed
      type: string
      jsonPath: .status.conditions[?(@.type=="ReferencesChanged")].status
    - name: P95-ms
      type: number
      jsonPath: .status.result.rttP95Ms
    - name: TTFT-ms
      type: number
      jsonPath: .status.result.firstTokenP95Ms
    - name: Capacity
      type: integer
      jsonPath: .status.result.capacity
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Limiting-App
      type: string
      jsonPath: .status.result.limitingApplication
      priority: 1
    - name: Shaping
      type: string
      jsonPath: .status.shaping
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Replays a TraceSet from a UserPopulation to a backend, and keeps the results.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            description: cloudletbench.dev/v1alpha1
            type: string
          kind:
            description: Experiment
            type: string
          metadata:
            type: object
          spec:
            description: What to run. Only suspend and cancel may change.
            type: object
            required:
            - backend
            x-kubernetes-validations:
            - rule: has(self.traceSet) || has(self.population)
              message: give a traceSet
            - rule: has(self.traceSet) == has(oldSelf.traceSet) && (!has(self.traceSet) || self.traceSet == oldSelf.traceSet)
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .traceSet
            - rule: has(self.population) == has(oldSelf.population) && (!has(self.population) || self.population
                == oldSelf.population)
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .population
            - rule: self.backend == oldSelf.backend
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .backend
            - rule: self.shaping == oldSelf.shaping
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .shaping
            - rule: has(self.duration) == has(oldSelf.duration) && (!has(self.duration) || self.duration == oldSelf.duration)
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .duration
            - rule: self.repetitions == oldSelf.repetitions
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .repetitions
            - rule: self.retries == oldSelf.retries
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .retries
            - rule: self.seed == oldSelf.seed
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .seed
            - rule: has(self.objective) == has(oldSelf.objective) && (!has(self.objective) || self.objective ==
                oldSelf.objective)
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .objective
            - rule: has(self.accuracy) == has(oldSelf.accuracy) && (!has(self.accuracy) || self.accuracy == oldSelf.accuracy)
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .accuracy
            - rule: has(self.sweep) == has(oldSelf.sweep) && (!has(self.sweep) || self.sweep == oldSelf.sweep)
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .sweep
            - rule: has(self.capacity) == has(oldSelf.capacity) && (!has(self.capacity) || self.capacity == oldSelf.capacity)
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .capacity
            - rule: has(self.emulator) == has(oldSelf.emulator) && (!has(self.emulator) || self.emulator == oldSelf.emulator)
              message: 'cannot change: only suspend and cancel may; create another Experiment'
              fieldPath: .emulator
            properties:
              traceSet:
                description: The TraceSet that users replay. It is needed unless every group has its own.
                type: string
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
              population:
                description: 'The UserPopulation. Without one, app: vision adapts on the device, domain by domain.'
                type: string
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
              backend:
                description: The application under test.
                type: object
                x-kubernetes-validations:
                - rule: '(has(self.app) ? 1 : 0) + (has(self.template) ? 1 : 0) + (has(self.command) ? 1 : 0) +
                    (has(self.endpoint) ? 1 : 0) <= 1'
                  message: give at most one of app, template, command, endpoint
                - rule: '!has(self.template) || has(self.port)'
                  message: template needs port
                - rule: '!has(self.port) || has(self.template)'
                  message: port needs template
                - rule: '!has(self.lego) || has(self.app)'
                  message: lego needs app
                - rule: '!has(self.vision) || has(self.app)'
                  message: vision needs app
                - rule: '!has(self.footprint) || has(self.app)'
                  message: footprint needs app
                - rule: '!has(self.observe) || has(self.endpoint)'
                  message: observe needs endpoint
                - rule: '(has(self.app) ? 1 : 0) + (has(self.protocol) ? 1 : 0) <= 1'
                  message: give at most one of app, protocol
                - rule: '(has(self.app) ? 1 : 0) + (has(self.metrics) ? 1 : 0) <= 1'
                  message: give at most one of app, metrics
                - rule: has(self.app) || has(self.template) || has(self.command) || has(self.endpoint) || has(self.pools)
                  message: give exactly one of app, template, command, endpoint (here, or in every pool)
                properties:
                  app:
                    description: A built-in application.
                    type: string
                    enum:
                    - lego
                    - vision
                    - footprint
                  lego:
                    description: The task that the lego application guides. The default is a rendered TraceSet's
                      task, or turtle.
                    type: object
                    x-kubernetes-validations:
                    - rule: '(has(self.task) ? 1 : 0) + (has(self.states) ? 1 : 0) <= 1'
                      message: give at most one of task, states
                    - rule: '!has(self.branches) || has(self.states)'
                      message: branches needs states
                    properties:
                      task:
                        description: A built-in task. The default is turtle.
                        type: string
                        enum:
                        - turtle
                        - tower
                        - house
                        - boat
                        - gate
                      states:
                        description: 'Your own task: the model after each step, as quoted rows from top to bottom.
                          0 is empty, 1 white, 2 green, 3 yellow, 4 red, 5 blue and 6 black.'
                        type: array
                        maxItems: 500
                        items:
                          type: array
                          items:
                            type: string
                      branches:
                        description: Other right ways through `states`. The backend accepts each, and users choose
                          evenly at a fork.
                        type: array
                        maxItems: 32
                        items:
                          type: object
                          required:
                          - after
                          properties:
                            after:
                              description: How many of the task's states are built before it. 0 is the empty board.
                              type: integer
                              minimum: 0
                            states:
                              description: The model after each of its steps. Without any it is a short cut.
                              type: array
                              maxItems: 500
                              items:
                                type: array
                                items:
                                  type: string
                            rejoins:
                              description: The state of the task, from 1, that it then builds. Without it, its last
                                state ends the task.
                              type: integer
                              minimum: 1
                  vision:
                    description: The vision application's model, and how it adapts.
                    type: object
                    properties:
                      model:
                        description: smallCnn, resnet18, torchvision/NAME, timm/NAME, transformers/OWNER/NAME for
                          a DETR, or your own factory as module:function.
                        type: string
                        default: smallCnn
                        maxLength: 256
                        pattern: ^(smallCnn|resnet18|(torchvision|timm)/[A-Za-z0-9_.-]+|transformers/[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+|[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*:[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*)$
                      modelParameters:
                        description: Keyword arguments for a factory, or for a library's model.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      weights:
                        description: What training starts from. The default is the published weights of resnet18
                          and the libraries' models, and random ones otherwise.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.path) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.hub) ? 1 : 0) +
                            (has(self.random) ? 1 : 0) <= 1'
                          message: give at most one of path, url, hub, random
                        - rule: '(has(self.random) ? 1 : 0) + (has(self.classes) ? 1 : 0) + (has(self.dataset) ?
                            1 : 0) <= 1'
                          message: give at most one of random, classes, dataset
                        - rule: '!has(self.url) || has(self.sha256)'
                          message: url needs sha256
                        - rule: '!has(self.sha256) || has(self.url)'
                          message: sha256 needs url
                        properties:
                          path:
                            description: A safetensors file, or a state dict saved by torch.save, relative to the
                              manifest. On a cluster it is an absolute path in the image.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                          url:
                            description: Such a file, to download.
                            type: string
                            maxLength: 4096
                            pattern: ^https?://[^\s]+$
                          sha256:
                            description: The checksum of the download.
                            type: string
                            pattern: ^[0-9a-fA-F]{64}$
                          hub:
                            description: Such a file on the Hugging Face hub.
                            type: object
                            required:
                            - repository
                            properties:
                              repository:
                                description: Such as timm/resnet18.a1_in1k.
                                type: string
                                maxLength: 256
                                pattern: ^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$
                              file:
                                description: The file in the repository.
                                type: string
                                default: model.safetensors
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              revision:
                                description: A branch, tag or commit. The default is the main branch.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                          random:
                            description: 'No weights: start from the seed.'
                            type: object
                          classes:
                            description: The classes of the weights' last layer, in its order. They are matched
                              to the source's by name. Without them the last layer has to be trained, unless the
                              weights are the model's published ones.
                            type: array
                            minItems: 1
                            maxItems: 30000
                            items:
                              type: string
                              maxLength: 256
                              pattern: \S
                          dataset:
                            description: The same, as the classes of a data set in the catalogue, such as imagenet.
                            type: string
                            enum:
                            - acdc
                            - aid
                            - baidu-person
                            - bccd
                            - caltech256
                            - camvid
                            - cifar10
                            - cifar10-c
                            - cifar100
                            - cifar100-c
                            - cityscapes
                            - clipart1k
                            - coco
                            - comic2k
                            - digits-dg
                            - domainnet
                            - domainnet126
                            - emnist
                            - emnist-digits
                            - eurosat
                            - fashion-mnist
                            - fruits360
                            - gta5
                            - hmdb51
                            - imagenet
                            - imagenet-3dcc
                            - imagenet-a
                            - imagenet-c
                            - imagenet-r
                            - imagenet-sketch
                            - imagenet-v2
                            - imagenette
                            - imagewoof
                            - ixmas
                            - kinetics400
                            - kmnist
                            - kth
                            - makeml-mask
                            - mnist
                            - mnist-c
                            - nico-plus
                            - office-caltech
                            - office-home
                            - office31
                            - pacs
                            - spawrious
                            - stanford-cars
                            - stl10
                            - supervisely-person
                            - svhn
                            - terra-incognita
                            - tiny-imagenet
                            - tiny-imagenet-c
                            - ucf101
                            - usps
                            - visda2017
                            - vlcs
                            - voc2007
                            - voc2012
                            - voc2012-masks
                            - watercolor2k
                            - wi-mask
                      training:
                        description: Training on the source.
                        type: object
                        properties:
                          epochs:
                            description: Passes over the source's training images. 0 takes the weights as they are.
                              The default depends on the task, and is higher for a small source.
                            type: integer
                            maximum: 10000
                            minimum: 0
                          batchSize:
                            description: Images for each step. The default depends on the task.
                            type: integer
                            maximum: 4096
                            minimum: 2
                          learningRate:
                            description: The peak of AdamW's rate. The default is lower for weights that were trained
                              before.
                            type: number
                            maximum: 1
                            exclusiveMinimum: true
                            minimum: 0
                          augment:
                            description: Whether training images are moved and scaled at random.
                            type: boolean
                            default: true
                      compression:
                        description: What is done to the trained model before it meets the domains.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.pruning) ? 1 : 0) + (has(self.quantisation) ? 1 : 0) >= 1'
                          message: give at least one of pruning, quantisation
                        properties:
                          pruning:
                            description: 'Structured pruning: whole channels are removed, so the model is smaller
                              and faster on any device.'
                            type: object
                            properties:
                              criterion:
                                description: 'Which channels go: those of least L1 or L2 norm, or those nearest
                                  to the others in their layer.'
                                type: string
                                default: l1
                                enum:
                                - l1
                                - l2
                                - fpgm
                              ratio:
                                description: The share of each layer's channels that is removed. 0% turns pruning
                                  off, for sweeps.
                                type: string
                                default: 50%
                                pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                              fineTune:
                                description: Training on the source afterwards. What it leaves out is as in `training`,
                                  with half the epochs.
                                type: object
                                properties:
                                  epochs:
                                    description: Passes over the source's training images. 0 takes the weights as
                                      they are. The default depends on the task, and is higher for a small source.
                                    type: integer
                                    maximum: 10000
                                    minimum: 0
                                  batchSize:
                                    description: Images for each step. The default depends on the task.
                                    type: integer
                                    maximum: 4096
                                    minimum: 2
                                  learningRate:
                                    description: The peak of AdamW's rate. The default is lower for weights that
                                      were trained before.
                                    type: number
                                    maximum: 1
                                    exclusiveMinimum: true
                                    minimum: 0
                                  augment:
                                    description: Whether training images are moved and scaled at random.
                                    type: boolean
                                    default: true
                          quantisation:
                            description: int8 under ONNX Runtime on a CPU, after any pruning. Only for methods that
                              need no gradients.
                            type: object
                            properties:
                              mode:
                                description: static takes the activations' ranges from source images, and dynamic
                                  from each image. For sweeps, float runs ONNX Runtime without int8, and none turns
                                  it all off. The default is static, but dynamic for a transformer and where there
                                  are no source images.
                                type: string
                                enum:
                                - static
                                - dynamic
                                - float
                                - none
                              calibrationImages:
                                description: The most training images of the source that static ranges are taken
                                  from. The default is 256.
                                type: integer
                                maximum: 100000
                                minimum: 1
                              weightBits:
                                description: How many of a weight's 8 bits are used. With all 8, x86 without VNNI
                                  needs a slower kernel.
                                type: integer
                                default: 7
                                maximum: 8
                                minimum: 7
                      method:
                        description: How the model adapts. The default is sourceOnly, which does not.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.name) ? 1 : 0) + (has(self.__import__) ? 1 : 0) == 1'
                          message: give exactly one of name, import
                        - rule: '!has(self.gradients) || has(self.__import__)'
                          message: gradients needs import
                        properties:
                          name:
                            description: A built-in method.
                            type: string
                            enum:
                            - sourceOnly
                            - bnStatistics
                            - bnAlpha
                            - lame
                            - tent
                            - eata
                            - sar
                            - cotta
                            - periodicReset
                            - rotta
                            - deyo
                            - roid
                            - shot
                            - dann
                            - pada
                            - osbp
                            - glc
                            - entropySplit
                          import:
                            description: Your own subclass of cloudletbench_vision.methods.Method, as package.module:Class.
                            type: string
                            maxLength: 512
                            pattern: ^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*:[A-Za-z_][A-Za-z0-9_]*$
                          parameters:
                            description: The method's settings, such as optimiser, learningRate and epochs.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          gradients:
                            description: Whether your own method needs them, as it is taken to. With false it can
                              run on a quantised model.
                            type: boolean
                      search:
                        description: Chooses the method's parameters first, on corrupted images of the source.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.sampler) ? 1 : 0) + (has(self.__import__) ? 1 : 0) <= 1'
                          message: give at most one of sampler, import
                        properties:
                          sampler:
                            description: How trials are chosen. The default is random.
                            type: string
                            enum:
                            - random
                            - grid
                          import:
                            description: 'What takes seed= and gives an Optuna sampler: your own, or like optuna.samplers:TPESampler.'
                            type: string
                            maxLength: 512
                            pattern: ^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*:[A-Za-z_][A-Za-z0-9_]*$
                          trials:
                            description: The most settings that are tried. The first is the method's own.
                            type: integer
                            default: 10
                            maximum: 10000
                            minimum: 1
                          samples:
                            description: 'The most corrupted source images to adapt on in each of a trial''s domains.
                              As many are scored: others or, online, the same.'
                            type: integer
                            default: 500
                            maximum: 1000000
                            minimum: 4
                          space:
                            description: What to vary. Each built-in method has a default.
                            type: array
                            minItems: 1
                            maxItems: 32
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                            items:
                              type: object
                              required:
                              - name
                              x-kubernetes-validations:
                              - rule: '!has(self.min) || has(self.max)'
                                message: min needs max
                              - rule: '!has(self.max) || has(self.min)'
                                message: max needs min
                              - rule: '!has(self.scale) || has(self.min)'
                                message: scale needs min
                              properties:
                                name:
                                  description: A parameter of the method.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                values:
                                  description: The values to try.
                                  type: array
                                  minItems: 1
                                  maxItems: 256
                                  items:
                                    x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                min:
                                  description: The low end of a range.
                                  type: number
                                max:
                                  description: The high end of a range.
                                  type: number
                                scale:
                                  description: How the range is drawn from. The default is linear.
                                  type: string
                                  enum:
                                  - linear
                                  - log
                                  - integer
                            x-kubernetes-validations:
                            - rule: self.map(item, item.name) == oldSelf.map(item, item.name)
                              message: 'cannot change: only suspend and cancel may; create another Experiment'
                      protocol:
                        description: heldOut adapts on some images and scores others. online predicts each batch,
                          then updates on it. The default is heldOut on the device, and online when serving users.
                        type: string
                        enum:
                        - heldOut
                        - online
                      state:
                        description: Whether what was learnt carries over, or each domain starts from the source
                          model.
                        type: string
                        default: continual
                        enum:
                        - continual
                        - reset
                      batchSize:
                        description: Images for each update. The default is 64 for classification, 16 for action,
                          and otherwise 8.
                        type: integer
                        maximum: 65536
                        minimum: 1
                      batching:
                        description: 'When serving users: how their frames are gathered for prediction.'
                        type: object
                        properties:
                          maxSize:
                            description: The most frames in a batch. 1 turns batching off.
                            type: integer
                            default: 32
                            maximum: 4096
                            minimum: 1
                          maxWait:
                            description: How long a frame may wait for others while the backend is idle. With 0s,
                              a batch is whatever came while the last one was worked on.
                            type: string
                            default: 0ms
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                      falseRejection:
                        description: 'Where there are unknown classes: the share of the source''s validation data
                          that the confidence threshold rejects.'
                        type: string
                        default: 5%
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                      rejectBelow:
                        description: 'That threshold itself: a prediction of less confidence is unknown. It is needed
                          without sources.'
                        type: string
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                      device:
                        description: cpu or cuda. Without a GPU, cuda fails.
                        type: string
                        default: cpu
                        maxLength: 16
                        pattern: ^(cpu|cuda(:[0-9]+)?)$
                      image:
                        description: A container image built on the vision image, with your own method or model.
                          Local runs ignore it.
                        type: string
                        maxLength: 4096
                        pattern: ^[^\x00]+$
                  footprint:
                    description: 'What the footprint application stands in for: it spends that CPU time, and sends
                      those reply sizes.'
                    type: object
                    x-kubernetes-validations:
                    - rule: '(has(self.path) ? 1 : 0) + (has(self.inline) ? 1 : 0) == 1'
                      message: give exactly one of path, inline
                    properties:
                      path:
                        description: A file that `cloudletbench footprint` wrote, relative to the manifest. The
                          command line reads it into inline; a cluster cannot.
                        type: string
                        maxLength: 4096
                        pattern: ^[^\x00]+$
                      inline:
                        description: The content of such a file.
                        type: object
                        required:
                        - calibration
                        - kinds
                        - steps
                        properties:
                          formatVersion:
                            description: Of this format.
                            type: integer
                            default: 1
                            enum:
                            - 1
                          calibration:
                            description: What it was derived from.
                            type: object
                            required:
                            - experiment
                            - application
                            - traceDigest
                            - users
                            properties:
                              experiment:
                                description: The Experiment that was measured.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              application:
                                description: The built-in application, image, program or endpoint.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              traceDigest:
                                description: The trace that was played.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              traceFrames:
                                description: The frames of its main route, if that is known.
                                type: integer
                                minimum: 1
                              users:
                                description: The most users in the runs that were read.
                                type: integer
                                minimum: 1
                              cores:
                                description: What an instance could use.
                                type: number
                                maximum: 1000000
                                exclusiveMinimum: true
                                minimum: 0
                              device:
                                description: What did the work.
                                type: string
                                default: cpu
                                enum:
                                - cpu
                                - gpu
                              processor:
                                description: The CPU's or GPU's model.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              links:
                                description: A fingerprint of each shaped link.
                                type: array
                                maxItems: 64
                                items:
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                              doubts:
                                description: Why the figures may be off. Every prediction repeats them.
                                type: array
                                maxItems: 64
                                items:
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                              disturbed:
                                description: A run was not valid, or other work held the backend up. It widens the
                                  predictions' ranges.
                                type: boolean
                              serviceFactors:
                                description: 'Where frames overlapped in a backend whose workers were not known:
                                  the true service times over those given here, with one worker and with one for
                                  every frame.'
                                type: array
                                minItems: 2
                                maxItems: 2
                                items:
                                  type: number
                                  maximum: 1000000
                                  exclusiveMinimum: true
                                  minimum: 0
                              failedBeyond:
                                description: With more users than this on an instance, one crashed or answered with
                                  errors.
                                type: integer
                                minimum: 0
                          memoryBytes:
                            description: The most that an instance held.
                            type: integer
                            maximum: 4398046511104
                            minimum: 0
                          serverCpuMs:
                            description: The part of each frame's CPU time that went to receiving and answering
                              it.
                            type: number
                            default: 0.0
                            maximum: 3600000
                            minimum: 0
                          batchExtraCost:
                            description: The share of a frame's time that it adds to a batch, where batches of several
                              sizes were measured.
                            type: number
                            maximum: 1
                            minimum: 0
                          paces:
                            description: How cost changes with load, where several frame rates or numbers of users
                              were measured.
                            type: array
                            minItems: 2
                            maxItems: 16
                            items:
                              type: object
                              required:
                              - utilization
                              - costFactor
                              properties:
                                utilization:
                                  description: How busy the cores or the GPU were, from 0 to 1. With a saturated
                                    `concurrency`, the workers.
                                  type: number
                                  maximum: 1
                                  minimum: 0
                                costFactor:
                                  description: Multiplies a frame's time on them.
                                  type: number
                                  maximum: 1000
                                  exclusiveMinimum: true
                                  minimum: 0
                                driftFactor:
                                  description: Multiplies the `drift`'s deviation.
                                  type: number
                                  maximum: 1000
                                  minimum: 0
                          concurrency:
                            description: What runs with more users showed.
                            type: object
                            required:
                            - workers
                            properties:
                              workers:
                                description: How many frames an instance worked on at once, each at about the speed
                                  of a lone one.
                                type: integer
                                maximum: 100000
                                minimum: 1
                              saturated:
                                description: False where no load made frames wait, so that there may be more workers.
                                type: boolean
                                default: true
                              scheduling:
                                description: Whether further frames waited in turn, or slowed down all the others.
                                type: string
                                default: queue
                                enum:
                                - queue
                                - sharing
                              maxQueue:
                                description: How many frames could wait, where the instance answered further ones
                                  with an error.
                                type: integer
                                maximum: 1000000
                                minimum: 0
                              overtakeRate:
                                description: The share of frames that jumped the queue, as an unfair lock lets them.
                                  The first in it goes last.
                                type: number
                                maximum: 1
                                minimum: 0
                          errorRate:
                            description: The share of frames that the backend failed to answer, without load.
                            type: number
                            maximum: 1
                            minimum: 0
                          drift:
                            description: The machine's slow and fast spells, where one user played the trace more
                              than once.
                            type: object
                            required:
                            - deviation
                            - seconds
                            properties:
                              deviation:
                                description: The standard deviation of the log of a spell's factor on service times.
                                  0.1 is about 10%.
                                type: number
                                maximum: 10
                                exclusiveMinimum: true
                                minimum: 0
                              seconds:
                                description: How long a spell lasts.
                                type: number
                                maximum: 1000000
                                minimum: 0.01
                          kinds:
                            description: The kinds of frames.
                            type: array
                            minItems: 1
                            maxItems: 4
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                            items:
                              type: object
                              required:
                              - name
                              properties:
                                name:
                                  description: light, medium and heavy are frames that cost alike. feedback is a
                                    frame that gives some.
                                  type: string
                                  enum:
                                  - light
                                  - medium
                                  - heavy
                                  - feedback
                                spread:
                                  description: Equally likely factors on a step's times.
                                  type: array
                                  minItems: 1
                                  maxItems: 1000
                                  items:
                                    type: number
                                    maximum: 1000
                                    minimum: 0
                                networkMs:
                                  description: The median round trip outside the backend, where no link was shaped.
                                  type: number
                                  maximum: 3600000
                                  minimum: 0
                                fit:
                                  description: How one half of the frames predicts the other.
                                  type: object
                                  required:
                                  - samples
                                  - ksDistance
                                  - medianError
                                  - p95Error
                                  properties:
                                    samples:
                                      description: The frames that were held out.
                                      type: integer
                                      minimum: 1
                                    ksDistance:
                                      description: The largest gap between the predicted and the held-out distribution
                                        of service times.
                                      type: number
                                      maximum: 1
                                      minimum: 0
                                    medianError:
                                      description: Predicted over held-out, less 1.
                                      type: number
                                    p95Error:
                                      description: The same for the 95th percentile.
                                      type: number
                            x-kubernetes-validations:
                            - rule: self.map(item, item.name) == oldSelf.map(item, item.name)
                              message: 'cannot change: only suspend and cancel may; create another Experiment'
                          steps:
                            description: The steps of the task, as far as users came.
                            type: array
                            minItems: 1
                            maxItems: 1000
                            items:
                              type: object
                              required:
                              - frames
                              - feedback
                              - costs
                              properties:
                                frames:
                                  description: 'A letter for each frame: its kind''s initial, as a capital if the
                                    frame was measured.'
                                  type: string
                                  maxLength: 1000000
                                  pattern: ^[lmhLMH]+$
                                feedback:
                                  description: 'A sign for each frame: + completes the step, - is taken for a mistake,
                                    and . gives nothing.'
                                  type: string
                                  maxLength: 1000000
                                  pattern: ^[-+.]+$
                                costs:
                                  description: One for each kind.
                                  type: array
                                  minItems: 1
                                  maxItems: 4
                                  items:
                                    type: object
                                    required:
                                    - kind
                                    - serviceMs
                                    properties:
                                      kind:
                                        description: One of the footprint's kinds.
                                        type: string
                                        enum:
                                        - light
                                        - medium
                                        - heavy
                                        - feedback
                                      samples:
                                        description: 0 where the figures were taken from the other steps.
                                        type: integer
                                        minimum: 0
                                      serviceMs:
                                        description: The mean time in the backend, without waiting for other frames.
                                        type: number
                                        maximum: 3600000
                                        minimum: 0
                                      cpuMs:
                                        description: The mean CPU time. Where it was not measured, the whole service
                                          time is taken for it.
                                        type: number
                                        maximum: 3600000
                                        minimum: 0
                                      requestBytes:
                                        description: The mean size of a request.
                                        type: integer
                                        minimum: 0
                                      replyBytes:
                                        description: The mean size of a reply. Where it was not measured, replies
                                          are as small as they can be.
                                        type: integer
                                        maximum: 33554432
                                        minimum: 0
                          explained:
                            description: Goodness of fit over all kinds.
                            type: object
                            required:
                            - byKind
                            - byFeedback
                            properties:
                              byKind:
                                description: The share of the variance of held-out log service times that kind and
                                  step explain.
                                type: number
                                maximum: 1
                              byFeedback:
                                description: The share that feedback alone explains.
                                type: number
                                maximum: 1
                  template:
                    description: A pod template for your own image. The first container is the application. Only
                      on a cluster.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  port:
                    description: The port on which the template's application listens.
                    type: integer
                    maximum: 65535
                    minimum: 1
                  command:
                    description: A program, started in the manifest's folder. It must listen on 127.0.0.1 at $(PORT),
                      which is replaced in the arguments and set in the environment. Only in local runs.
                    type: array
                    minItems: 1
                    maxItems: 256
                    items:
                      type: string
                  endpoint:
                    description: A backend that already runs, such as ws://cloudlet.example:9099 or https://cloudlet.example/detect.
                    type: string
                    maxLength: 4096
                    pattern: ^[^\x00]+$
                  observe:
                    description: The pods or the process behind the endpoint, whose CPU, memory, GPU and restarts
                      are then recorded.
                    type: object
                    x-kubernetes-validations:
                    - rule: '(has(self.selector) ? 1 : 0) + (has(self.pid) ? 1 : 0) + (has(self.pidFile) ? 1 : 0)
                        + (has(self.port) ? 1 : 0) == 1'
                      message: give exactly one of selector, pid, pidFile, port
                    properties:
                      selector:
                        description: 'The pods that have all these labels, in the Experiment''s namespace, such
                          as {app: detector}. Only on a cluster.'
                        type: object
                        minProperties: 1
                        maxProperties: 16
                        additionalProperties:
                          type: string
                      pid:
                        description: A process of this machine, with its children. Only in local runs.
                        type: integer
                        maximum: 2147483647
                        minimum: 1
                      pidFile:
                        description: A file that holds the process's id, relative to the manifest's folder. A restart
                          is followed. Only in local runs.
                        type: string
                        maxLength: 4096
                        pattern: ^[^\x00]+$
                      port:
                        description: The process that listens on this TCP port here. A restart is followed. Only
                          in local runs.
                        type: integer
                        maximum: 65535
                        minimum: 1
                  protocol:
                    description: What a template, command or endpoint speaks. The default is Gabriel over WebSocket.
                    type: object
                    x-kubernetes-validations:
                    - rule: '(has(self.gabriel) ? 1 : 0) + (has(self.legacyGabriel) ? 1 : 0) + (has(self.http) ?
                        1 : 0) + (has(self.openai) ? 1 : 0) + (has(self.websocket) ? 1 : 0) + (has(self.grpc) ?
                        1 : 0) + (has(self.custom) ? 1 : 0) <= 1'
                      message: give at most one of gabriel, legacyGabriel, http, openai, websocket, grpc, custom
                    properties:
                      gabriel:
                        description: Version 5 of Gabriel's protocol. It is the default, unless an endpoint's scheme
                          is http or https.
                        type: object
                        properties:
                          transport:
                            description: What carries the messages. The default is what an endpoint's scheme says,
                              or websocket.
                            type: string
                            enum:
                            - websocket
                            - zeromq
                            - grpc
                          engine:
                            description: The engine that gets the frames. Needed where the server has several.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                      legacyGabriel:
                        description: 'Gabriel''s first protocol, which EdgeDroid 1.0 spoke: a TCP stream of frames
                          and one of results.'
                        type: object
                        properties:
                          resultsPort:
                            description: The port of the result stream. A local command is given its own, as $(RESULTS_PORT).
                            type: integer
                            default: 9111
                            maximum: 65535
                            minimum: 1
                      http:
                        description: An HTTP/1.1 request for each frame.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.multipart) ? 1 : 0) + (has(self.template) ? 1 : 0) <= 1'
                          message: give at most one of multipart, template
                        properties:
                          path:
                            description: With any query. It may hold $(SESSION) and $(FRAME). The default is an
                              endpoint's path, or /.
                            type: string
                            maxLength: 4096
                            pattern: ^/[!-~]*$
                          method:
                            description: The requests' method.
                            type: string
                            default: POST
                            enum:
                            - POST
                            - PUT
                          headers:
                            description: They add to the usual ones, or replace them.
                            type: array
                            maxItems: 32
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                            items:
                              type: object
                              required:
                              - name
                              x-kubernetes-validations:
                              - rule: '(has(self.value) ? 1 : 0) + (has(self.valueFrom) ? 1 : 0) == 1'
                                message: give exactly one of value, valueFrom
                              - rule: '!has(self.prefix) || has(self.valueFrom)'
                                message: prefix needs valueFrom
                              properties:
                                name:
                                  description: The header's name.
                                  type: string
                                  maxLength: 256
                                  pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                value:
                                  description: Its value, which is stored with the results. It may hold $(SESSION)
                                    and $(FRAME).
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[ -~]*$
                                valueFrom:
                                  description: A value that is stored nowhere.
                                  type: object
                                  required:
                                  - secretKeyRef
                                  properties:
                                    secretKeyRef:
                                      description: A local run takes it from $CLOUDLETBENCH_SECRET_<NAME>_<KEY>,
                                        or from a Secret in the manifests.
                                      type: object
                                      required:
                                      - name
                                      - key
                                      properties:
                                        name:
                                          description: A Secret in the Experiment's namespace.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        key:
                                          description: One of its keys.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9._-]+$
                                prefix:
                                  description: What goes before the Secret's value, such as "Bearer ".
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[ -~]*$
                            x-kubernetes-validations:
                            - rule: self.map(item, item.name) == oldSelf.map(item, item.name)
                              message: 'cannot change: only suspend and cancel may; create another Experiment'
                          multipart:
                            description: Sends a form. Without it or a template, the body is the JPEG itself.
                            type: object
                            properties:
                              field:
                                description: The form field that holds the image.
                                type: string
                                default: file
                                maxLength: 256
                                pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                              fields:
                                description: Other fields. They may hold $(SESSION) and $(FRAME).
                                type: object
                                additionalProperties:
                                  type: string
                                  maxLength: 4096
                          template:
                            description: Sends a body of your own.
                            type: object
                            required:
                            - body
                            properties:
                              body:
                                description: 'JSON or other text, with $(IMAGE_BASE64), $(IMAGE_SIZE), $(TENSOR_SIZE),
                                  $(SESSION) and $(FRAME). For conversations: $(MESSAGES), the history as a JSON
                                  list, or "$(QUESTION)", the newest text alone.'
                                type: string
                                minLength: 1
                                maxLength: 65536
                              binaryTensor:
                                description: Appends the JPEG as a tensor of this type, by the binary data extension
                                  of KServe v2 and Triton.
                                type: string
                                enum:
                                - BYTES
                                - UINT8
                          stream:
                            description: Times a reply that comes in parts, as server-sent events, NDJSON or plain
                              text.
                            type: object
                            properties:
                              field:
                                description: Where each event or line has its piece of the text, such as message.content.
                                  The default is all of it, for a stream of plain text.
                                type: string
                                maxLength: 1024
                                pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                              outputTokens:
                                description: Where one of them counts the reply's tokens. If none does, chunks are
                                  counted.
                                type: string
                                default: usage.completion_tokens
                                maxLength: 1024
                                pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                              inputTokens:
                                description: Likewise for the request's tokens.
                                type: string
                                default: usage.prompt_tokens
                                maxLength: 1024
                                pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                              endWhen:
                                description: Conditions that all hold in the event that ends a whole reply. A stream
                                  without it was cut short.
                                type: array
                                minItems: 1
                                maxItems: 16
                                items:
                                  type: object
                                  properties:
                                    field:
                                      description: A path into the reply's JSON, where [*] is any item. The default
                                        is the whole reply.
                                      type: string
                                      maxLength: 1024
                                      pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                    equals:
                                      description: The field has this text, number or truth value.
                                      x-kubernetes-preserve-unknown-fields: true
                                    matches:
                                      description: This regular expression is found in the field.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    atLeast:
                                      description: The field is a number, and no smaller.
                                      type: number
                                    atMost:
                                      description: The field is a number, and no larger.
                                      type: number
                                    present:
                                      description: Whether the field is there, and neither null nor empty.
                                      type: boolean
                          serverTiming:
                            description: The metric of Server-Timing that is the processing time. The default is
                              total, or the only one.
                            type: string
                            maxLength: 256
                            pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                          maxConnections:
                            description: For each user. A frame in flight takes a connection, so this also bounds
                              a user's tokens.
                            type: integer
                            default: 32
                            maximum: 64
                            minimum: 1
                      openai:
                        description: OpenAI's API for streamed chat completions and audio transcriptions. It is
                          for conversations.
                        type: object
                        required:
                        - model
                        properties:
                          model:
                            description: The name under which the server offers the model.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                          api:
                            description: The default is transcriptions where every turn is speech alone, and else
                              chat.
                            type: string
                            enum:
                            - chat
                            - transcriptions
                          extraBody:
                            description: Further fields of each request, such as max_tokens, temperature or language.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          path:
                            description: Where the API begins. The default is an endpoint's path, or /v1.
                            type: string
                            maxLength: 4096
                            pattern: ^/[!-~]*$
                          headers:
                            description: They add to the usual ones, or replace them. An API key goes here, from
                              a Secret.
                            type: array
                            maxItems: 32
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                            items:
                              type: object
                              required:
                              - name
                              x-kubernetes-validations:
                              - rule: '(has(self.value) ? 1 : 0) + (has(self.valueFrom) ? 1 : 0) == 1'
                                message: give exactly one of value, valueFrom
                              - rule: '!has(self.prefix) || has(self.valueFrom)'
                                message: prefix needs valueFrom
                              properties:
                                name:
                                  description: The header's name.
                                  type: string
                                  maxLength: 256
                                  pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                value:
                                  description: Its value, which is stored with the results. It may hold $(SESSION)
                                    and $(FRAME).
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[ -~]*$
                                valueFrom:
                                  description: A value that is stored nowhere.
                                  type: object
                                  required:
                                  - secretKeyRef
                                  properties:
                                    secretKeyRef:
                                      description: A local run takes it from $CLOUDLETBENCH_SECRET_<NAME>_<KEY>,
                                        or from a Secret in the manifests.
                                      type: object
                                      required:
                                      - name
                                      - key
                                      properties:
                                        name:
                                          description: A Secret in the Experiment's namespace.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        key:
                                          description: One of its keys.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9._-]+$
                                prefix:
                                  description: What goes before the Secret's value, such as "Bearer ".
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[ -~]*$
                            x-kubernetes-validations:
                            - rule: self.map(item, item.name) == oldSelf.map(item, item.name)
                              message: 'cannot change: only suspend and cancel may; create another Experiment'
                      websocket:
                        description: A WebSocket message for each frame, to a service that is not Gabriel's.
                        type: object
                        properties:
                          path:
                            description: With any query. It may hold $(SESSION). The default is an endpoint's path,
                              or /.
                            type: string
                            maxLength: 4096
                            pattern: ^/[!-~]*$
                          headers:
                            description: They are sent with the handshake.
                            type: array
                            maxItems: 32
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                            items:
                              type: object
                              required:
                              - name
                              x-kubernetes-validations:
                              - rule: '(has(self.value) ? 1 : 0) + (has(self.valueFrom) ? 1 : 0) == 1'
                                message: give exactly one of value, valueFrom
                              - rule: '!has(self.prefix) || has(self.valueFrom)'
                                message: prefix needs valueFrom
                              properties:
                                name:
                                  description: The header's name.
                                  type: string
                                  maxLength: 256
                                  pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                value:
                                  description: Its value, which is stored with the results. It may hold $(SESSION)
                                    and $(FRAME).
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[ -~]*$
                                valueFrom:
                                  description: A value that is stored nowhere.
                                  type: object
                                  required:
                                  - secretKeyRef
                                  properties:
                                    secretKeyRef:
                                      description: A local run takes it from $CLOUDLETBENCH_SECRET_<NAME>_<KEY>,
                                        or from a Secret in the manifests.
                                      type: object
                                      required:
                                      - name
                                      - key
                                      properties:
                                        name:
                                          description: A Secret in the Experiment's namespace.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        key:
                                          description: One of its keys.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9._-]+$
                                prefix:
                                  description: What goes before the Secret's value, such as "Bearer ".
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[ -~]*$
                            x-kubernetes-validations:
                            - rule: self.map(item, item.name) == oldSelf.map(item, item.name)
                              message: 'cannot change: only suspend and cancel may; create another Experiment'
                          subprotocol:
                            description: Offered in the handshake, as Sec-WebSocket-Protocol.
                            type: string
                            maxLength: 256
                            pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                          firstMessage:
                            description: Text that is sent once, before any frame, such as settings. It may hold
                              $(SESSION).
                            type: string
                            minLength: 1
                            maxLength: 65536
                          template:
                            description: Sends each frame as a text message of your own. Without it, the JPEG is
                              a binary message.
                            type: object
                            required:
                            - body
                            properties:
                              body:
                                description: 'JSON or other text, with $(IMAGE_BASE64), $(IMAGE_SIZE), $(TENSOR_SIZE),
                                  $(SESSION) and $(FRAME). For conversations: $(MESSAGES), the history as a JSON
                                  list, or "$(QUESTION)", the newest text alone.'
                                type: string
                                minLength: 1
                                maxLength: 65536
                              binaryTensor:
                                description: Appends the JPEG as a tensor of this type, by the binary data extension
                                  of KServe v2 and Triton.
                                type: string
                                enum:
                                - BYTES
                                - UINT8
                          idField:
                            description: Where a reply repeats the $(FRAME) of the template. Without it, replies
                              are matched in order.
                            type: string
                            maxLength: 1024
                            pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                          replyWhen:
                            description: Conditions that all hold in a message that answers a frame. Other messages
                              are passed over, unless they are errors.
                            type: array
                            minItems: 1
                            maxItems: 16
                            items:
                              type: object
                              properties:
                                field:
                                  description: A path into the reply's JSON, where [*] is any item. The default
                                    is the whole reply.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                equals:
                                  description: The field has this text, number or truth value.
                                  x-kubernetes-preserve-unknown-fields: true
                                matches:
                                  description: This regular expression is found in the field.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                atLeast:
                                  description: The field is a number, and no smaller.
                                  type: number
                                atMost:
                                  description: The field is a number, and no larger.
                                  type: number
                                present:
                                  description: Whether the field is there, and neither null nor empty.
                                  type: boolean
                      grpc:
                        description: A method of any gRPC service, or a model behind KServe's protocol v2.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.method) ? 1 : 0) + (has(self.kserve) ? 1 : 0) == 1'
                          message: give exactly one of method, kserve
                        - rule: '(has(self.kserve) ? 1 : 0) + (has(self.descriptorSet) ? 1 : 0) <= 1'
                          message: give at most one of kserve, descriptorSet
                        - rule: '(has(self.kserve) ? 1 : 0) + (has(self.imageField) ? 1 : 0) <= 1'
                          message: give at most one of kserve, imageField
                        - rule: '(has(self.kserve) ? 1 : 0) + (has(self.idField) ? 1 : 0) <= 1'
                          message: give at most one of kserve, idField
                        properties:
                          method:
                            description: The method that takes frames, as package.Service/Method. It may be unary
                              or streaming.
                            type: string
                            maxLength: 1024
                            pattern: ^/?[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*[/.][A-Za-z_][A-Za-z0-9_]*$
                          kserve:
                            description: A model behind KServe's protocol v2, as Triton serves it. It needs no reflection
                              or descriptor set.
                            type: object
                            required:
                            - model
                            properties:
                              model:
                                description: The model's name.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              version:
                                description: The default is the server's choice.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              input:
                                description: The input that takes the JPEG. The default is the model's only one
                                  that `request` does not give.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              datatype:
                                description: That input's type. The default is what the server says. With input
                                  and datatype, it is not asked.
                                type: string
                                enum:
                                - BYTES
                                - UINT8
                              shape:
                                description: That input's shape. A -1 is 1, but for the last of a UINT8 input, which
                                  is the JPEG's size. The default is what the server says, or [-1].
                                type: array
                                maxItems: 8
                                items:
                                  type: integer
                                  maximum: 2147483647
                                  minimum: -1
                              stream:
                                description: Sends a task's frames on one call of Triton's ModelStreamInfer, and
                                  not each on one of ModelInfer.
                                type: boolean
                          descriptorSet:
                            description: Describes the service. The default is to ask the server's reflection.
                            type: object
                            x-kubernetes-validations:
                            - rule: '(has(self.path) ? 1 : 0) + (has(self.inline) ? 1 : 0) == 1'
                              message: give exactly one of path, inline
                            properties:
                              path:
                                description: A file that `protoc --include_imports --descriptor_set_out` wrote,
                                  relative to the manifest. The command line reads it into inline; a cluster cannot.
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                              inline:
                                description: The content of such a file, in Base64.
                                type: string
                                minLength: 1
                                maxLength: 200000
                          imageField:
                            description: The request's field for the JPEG, such as image.content. A string gets
                              it in Base64. The default is the only field of type bytes.
                            type: string
                            maxLength: 1024
                            pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                          request:
                            description: The request's other fields, as in protobuf's JSON. Text may hold $(SESSION),
                              $(FRAME) and $(IMAGE_SIZE), also for a field that is a number.
                            type: object
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                          firstMessage:
                            description: 'For a method that takes a stream: a request that opens each call, such
                              as settings. It may hold $(SESSION).'
                            type: object
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                          idField:
                            description: 'For a bidirectional stream: where a reply repeats the $(FRAME) that `request`
                              gave. The default is one reply for each frame, in order.'
                            type: string
                            maxLength: 1024
                            pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                          replyWhen:
                            description: 'For a bidirectional stream: conditions that all hold in a message that
                              answers a frame. Other messages are passed over, unless they are errors.'
                            type: array
                            minItems: 1
                            maxItems: 16
                            items:
                              type: object
                              properties:
                                field:
                                  description: A path into the reply's JSON, where [*] is any item. The default
                                    is the whole reply.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                equals:
                                  description: The field has this text, number or truth value.
                                  x-kubernetes-preserve-unknown-fields: true
                                matches:
                                  description: This regular expression is found in the field.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                atLeast:
                                  description: The field is a number, and no smaller.
                                  type: number
                                atMost:
                                  description: The field is a number, and no larger.
                                  type: number
                                present:
                                  description: Whether the field is there, and neither null nor empty.
                                  type: boolean
                          metadata:
                            description: Sent with each call, as headers are in HTTP.
                            type: array
                            maxItems: 32
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                            items:
                              type: object
                              required:
                              - name
                              x-kubernetes-validations:
                              - rule: '(has(self.value) ? 1 : 0) + (has(self.valueFrom) ? 1 : 0) == 1'
                                message: give exactly one of value, valueFrom
                              - rule: '!has(self.prefix) || has(self.valueFrom)'
                                message: prefix needs valueFrom
                              properties:
                                name:
                                  description: The header's name.
                                  type: string
                                  maxLength: 256
                                  pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                value:
                                  description: Its value, which is stored with the results. It may hold $(SESSION)
                                    and $(FRAME).
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[ -~]*$
                                valueFrom:
                                  description: A value that is stored nowhere.
                                  type: object
                                  required:
                                  - secretKeyRef
                                  properties:
                                    secretKeyRef:
                                      description: A local run takes it from $CLOUDLETBENCH_SECRET_<NAME>_<KEY>,
                                        or from a Secret in the manifests.
                                      type: object
                                      required:
                                      - name
                                      - key
                                      properties:
                                        name:
                                          description: A Secret in the Experiment's namespace.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        key:
                                          description: One of its keys.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9._-]+$
                                prefix:
                                  description: What goes before the Secret's value, such as "Bearer ".
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[ -~]*$
                            x-kubernetes-validations:
                            - rule: self.map(item, item.name) == oldSelf.map(item, item.name)
                              message: 'cannot change: only suspend and cancel may; create another Experiment'
                      custom:
                        description: A protocol of your own, over TCP.
                        type: object
                        required:
                        - import
                        properties:
                          import:
                            description: A subclass of cloudletbench_emulator.transports.Transport, as module:Class.
                            type: string
                            maxLength: 253
                            pattern: ^[A-Za-z_][A-Za-z0-9_.]*:[A-Za-z_][A-Za-z0-9_]*$
                          parameters:
                            description: What the class finds in `self.route.parameters`.
                            type: object
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                          image:
                            description: An image that adds the class to the emulator's. Local runs ignore it.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                      tls:
                        description: Turns TLS on. An endpoint with a secure scheme, such as https, has it anyway.
                        type: object
                        x-kubernetes-validations:
                        - rule: '(has(self.ca) ? 1 : 0) + (has(self.caFrom) ? 1 : 0) <= 1'
                          message: give at most one of ca, caFrom
                        properties:
                          ca:
                            description: The certificates to trust, as PEM text. The default is the system's.
                            type: string
                            maxLength: 65536
                          caFrom:
                            description: The same, from a Secret.
                            type: object
                            required:
                            - secretKeyRef
                            properties:
                              secretKeyRef:
                                description: A local run takes it from $CLOUDLETBENCH_SECRET_<NAME>_<KEY>, or from
                                  a Secret in the manifests.
                                type: object
                                required:
                                - name
                                - key
                                properties:
                                  name:
                                    description: A Secret in the Experiment's namespace.
                                    type: string
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  key:
                                    description: One of its keys.
                                    type: string
                                    maxLength: 253
                                    pattern: ^[A-Za-z0-9._-]+$
                          serverName:
                            description: The name that the certificate must have. The default is the endpoint's
                              host, or localhost.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                      feedback:
                        description: What in a reply is feedback, and where the step is. The default is the keys
                          feedback and step.
                        type: object
                        properties:
                          positive:
                            description: Conditions that all hold in positive feedback. The default is that the
                              step has risen.
                            type: array
                            minItems: 1
                            maxItems: 16
                            items:
                              type: object
                              properties:
                                field:
                                  description: A path into the reply's JSON, where [*] is any item. The default
                                    is the whole reply.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                equals:
                                  description: The field has this text, number or truth value.
                                  x-kubernetes-preserve-unknown-fields: true
                                matches:
                                  description: This regular expression is found in the field.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                atLeast:
                                  description: The field is a number, and no smaller.
                                  type: number
                                atMost:
                                  description: The field is a number, and no larger.
                                  type: number
                                present:
                                  description: Whether the field is there, and neither null nor empty.
                                  type: boolean
                          negative:
                            description: Conditions that all hold in negative feedback. They are tried first.
                            type: array
                            minItems: 1
                            maxItems: 16
                            items:
                              type: object
                              properties:
                                field:
                                  description: A path into the reply's JSON, where [*] is any item. The default
                                    is the whole reply.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                equals:
                                  description: The field has this text, number or truth value.
                                  x-kubernetes-preserve-unknown-fields: true
                                matches:
                                  description: This regular expression is found in the field.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                atLeast:
                                  description: The field is a number, and no smaller.
                                  type: number
                                atMost:
                                  description: The field is a number, and no larger.
                                  type: number
                                present:
                                  description: Whether the field is there, and neither null nor empty.
                                  type: boolean
                          step:
                            description: Where the step is. Without it, positive feedback completes one step.
                            type: object
                            properties:
                              field:
                                description: Where the reply says how many steps are complete. The default is the
                                  whole reply.
                                type: string
                                maxLength: 1024
                                pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                              add:
                                description: Added to it, such as -1 where it names the current step, from 1.
                                type: integer
                                default: 0
                                maximum: 1000
                                minimum: -1000
                              values:
                                description: What the field holds after 1, 2, 3 and more steps, where it is no count.
                                type: array
                                minItems: 1
                                maxItems: 1000
                                items:
                                  x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                      errorWhen:
                        description: Conditions that all hold in a reply that is an error, so that its frame is
                          lost. The default is a non-empty `error` at the top of the reply's JSON. With an empty
                          list, only the status decides.
                        type: array
                        maxItems: 16
                        items:
                          type: object
                          properties:
                            field:
                              description: A path into the reply's JSON, where [*] is any item. The default is the
                                whole reply.
                              type: string
                              maxLength: 1024
                              pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                            equals:
                              description: The field has this text, number or truth value.
                              x-kubernetes-preserve-unknown-fields: true
                            matches:
                              description: This regular expression is found in the field.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                            atLeast:
                              description: The field is a number, and no smaller.
                              type: number
                            atMost:
                              description: The field is a number, and no larger.
                              type: number
                            present:
                              description: Whether the field is there, and neither null nor empty.
                              type: boolean
                  tap:
                    description: Puts a proxy beside a template or a command. It timestamps frames, and reaches
                      an application that listens only on localhost.
                    type: boolean
                  metrics:
                    description: Records the Prometheus metrics of a template, a command or an endpoint, such as
                      its queue.
                    type: object
                    properties:
                      path:
                        description: Where the backend serves them.
                        type: string
                        default: /metrics
                        maxLength: 4096
                        pattern: ^/[!-~]*$
                      port:
                        description: The default is the port that users reach, with the protocol's TLS and headers.
                          Any other is read over plain HTTP, without them. A command can take a free one instead,
                          as $(METRICS_PORT).
                        type: integer
                        maximum: 65535
                        minimum: 1
                      series:
                        description: What to record besides the queue and cache gauges of vLLM, llama.cpp and Triton.
                        type: array
                        maxItems: 32
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys:
                        - name
                        items:
                          type: object
                          required:
                          - name
                          properties:
                            name:
                              description: A gauge, a counter, a histogram or a summary, such as vllm:request_queue_time_seconds.
                              type: string
                              maxLength: 253
                              pattern: ^[A-Za-z_:][A-Za-z0-9_:]*$
                            labels:
                              description: Takes only the series that have these labels.
                              type: object
                              maxProperties: 16
                              additionalProperties:
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                            combine:
                              description: How a gauge's series, and a pool's instances, become one number. The
                                default is sum, or mean for a name that ends like a share, in _ratio, _perc, _percent,
                                _percentage, _fraction, _utilization, _usage or _hit_rate.
                              type: string
                              enum:
                              - sum
                              - mean
                              - max
                        x-kubernetes-validations:
                        - rule: self.map(item, item.name) == oldSelf.map(item, item.name)
                          message: 'cannot change: only suspend and cancel may; create another Experiment'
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
                  replicas:
                    description: Shared instances, over which users are spread evenly. The default is 1.
                    type: integer
                    maximum: 1000
                    minimum: 1
                  gpu:
                    description: GPUs for each pod. Local runs ignore it.
                    type: object
                    properties:
                      count:
                        description: Devices, slices or MIG instances for each pod.
                        type: integer
                        default: 1
                        maximum: 64
                        minimum: 1
                      resource:
                        description: The resource name, such as nvidia.com/gpu.shared or nvidia.com/mig-1g.5gb.
                        type: string
                        default: nvidia.com/gpu
                        maxLength: 317
                        pattern: ^[a-z0-9.-]+/[A-Za-z0-9._-]+$
                  resources:
                    description: Requests and limits, as in a container. Local runs apply the CPU limit alone.
                    type: object
                    properties:
                      requests:
                        description: What the scheduler reserves.
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                      limits:
                        description: The most that may be used.
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                  runtimeClassName:
                    description: The pods' RuntimeClass. Local runs ignore it.
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  cpuSet:
                    description: The cores that the instances share, such as "0-3,6". Only in local runs on Linux.
                    type: string
                    maxLength: 4096
                    pattern: ^[^\x00]+$
                  competingLoad:
                    description: Best-effort CPU load on each of the pool's nodes or, in local runs, on its cores.
                    type: object
                    properties:
                      workers:
                        description: Busy processes. 0 turns the load off, for sweeps.
                        type: integer
                        default: 1
                        maximum: 256
                        minimum: 0
                      utilization:
                        description: The share of the time for which each is busy.
                        type: string
                        default: 100%
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  simulation:
                    description: The hardware that `cloudletbench simulate` assumes. Live runs ignore it.
                    type: object
                    properties:
                      cores:
                        description: 'Of each machine. It replaces cpuSet and the CPU limit. Without any of them:
                          as calibrated.'
                        type: number
                        maximum: 100000
                        exclusiveMinimum: true
                        minimum: 0
                      speed:
                        description: How many times faster than the calibrated ones the cores or GPUs are.
                        type: number
                        default: 1.0
                        maximum: 1000
                        minimum: 0.001
                      machines:
                        description: 'Over which the instances are spread. The default is one for each instance,
                          but a single one with a cpuSet, or with instances: perUser and neither a CPU limit nor
                          a GPU.'
                        type: integer
                        maximum: 100000
                        minimum: 1
                      device:
                        description: What does the work. A machine has gpu.count GPUs, or one. The default is as
                          calibrated.
                        type: string
                        enum:
                        - cpu
                        - gpu
                      scheduling:
                        description: 'Whether frames wait in turn for a worker, or all share the machine at once.
                          The default is as calibrated, or else queue, and sharing with instances: perUser.'
                        type: string
                        enum:
                        - queue
                        - sharing
                      workers:
                        description: How many frames or batches leave a queue at once. The default is as calibrated,
                          or else one for each core or GPU.
                        type: integer
                        maximum: 100000
                        minimum: 1
                      batching:
                        description: Lets a worker take several frames of a queue.
                        type: object
                        properties:
                          maxSize:
                            description: The most frames in a batch. 1 turns batching off.
                            type: integer
                            default: 32
                            maximum: 4096
                            minimum: 1
                          maxWait:
                            description: How long a frame may wait for others while the backend is idle. With 0s,
                              a batch is whatever came while the last one was worked on.
                            type: string
                            default: 0ms
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                          extraCost:
                            description: A batch costs as much as its mean frame, and this share of that for each
                              further frame. The default is as calibrated, or else 100%.
                            type: string
                            pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  price:
                    description: What an instance costs. A capacity search divides the price of all instances by
                      the users.
                    type: object
                    required:
                    - perHour
                    properties:
                      perHour:
                        description: Of one instance, in any currency. Use the same one throughout.
                        type: number
                        maximum: 1000000000000.0
                        minimum: 0
                  instances:
                    description: Whether users share the replicas, or each has an instance of their own.
                    type: string
                    default: shared
                    enum:
                    - shared
                    - perUser
                  pools:
                    description: Several cloudlets, or several applications. A field that a pool leaves out is taken
                      whole from the backend, where it can apply.
                    type: array
                    minItems: 1
                    maxItems: 32
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                    items:
                      type: object
                      required:
                      - name
                      x-kubernetes-validations:
                      - rule: '(has(self.app) ? 1 : 0) + (has(self.template) ? 1 : 0) + (has(self.command) ? 1 :
                          0) + (has(self.endpoint) ? 1 : 0) <= 1'
                        message: give at most one of app, template, command, endpoint
                      - rule: '!has(self.template) || has(self.port)'
                        message: template needs port
                      - rule: '!has(self.port) || has(self.template)'
                        message: port needs template
                      - rule: '!has(self.lego) || has(self.app)'
                        message: lego needs app
                      - rule: '!has(self.vision) || has(self.app)'
                        message: vision needs app
                      - rule: '!has(self.footprint) || has(self.app)'
                        message: footprint needs app
                      - rule: '!has(self.observe) || has(self.endpoint)'
                        message: observe needs endpoint
                      - rule: '(has(self.app) ? 1 : 0) + (has(self.protocol) ? 1 : 0) <= 1'
                        message: give at most one of app, protocol
                      - rule: '(has(self.app) ? 1 : 0) + (has(self.metrics) ? 1 : 0) <= 1'
                        message: give at most one of app, metrics
                      properties:
                        app:
                          description: A built-in application.
                          type: string
                          enum:
                          - lego
                          - vision
                          - footprint
                        lego:
                          description: The task that the lego application guides. The default is a rendered TraceSet's
                            task, or turtle.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.task) ? 1 : 0) + (has(self.states) ? 1 : 0) <= 1'
                            message: give at most one of task, states
                          - rule: '!has(self.branches) || has(self.states)'
                            message: branches needs states
                          properties:
                            task:
                              description: A built-in task. The default is turtle.
                              type: string
                              enum:
                              - turtle
                              - tower
                              - house
                              - boat
                              - gate
                            states:
                              description: 'Your own task: the model after each step, as quoted rows from top to
                                bottom. 0 is empty, 1 white, 2 green, 3 yellow, 4 red, 5 blue and 6 black.'
                              type: array
                              maxItems: 500
                              items:
                                type: array
                                items:
                                  type: string
                            branches:
                              description: Other right ways through `states`. The backend accepts each, and users
                                choose evenly at a fork.
                              type: array
                              maxItems: 32
                              items:
                                type: object
                                required:
                                - after
                                properties:
                                  after:
                                    description: How many of the task's states are built before it. 0 is the empty
                                      board.
                                    type: integer
                                    minimum: 0
                                  states:
                                    description: The model after each of its steps. Without any it is a short cut.
                                    type: array
                                    maxItems: 500
                                    items:
                                      type: array
                                      items:
                                        type: string
                                  rejoins:
                                    description: The state of the task, from 1, that it then builds. Without it,
                                      its last state ends the task.
                                    type: integer
                                    minimum: 1
                        vision:
                          description: The vision application's model, and how it adapts.
                          type: object
                          properties:
                            model:
                              description: smallCnn, resnet18, torchvision/NAME, timm/NAME, transformers/OWNER/NAME
                                for a DETR, or your own factory as module:function.
                              type: string
                              maxLength: 256
                              pattern: ^(smallCnn|resnet18|(torchvision|timm)/[A-Za-z0-9_.-]+|transformers/[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+|[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*:[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*)$
                            modelParameters:
                              description: Keyword arguments for a factory, or for a library's model.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            weights:
                              description: What training starts from. The default is the published weights of resnet18
                                and the libraries' models, and random ones otherwise.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.path) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.hub) ? 1 :
                                  0) + (has(self.random) ? 1 : 0) <= 1'
                                message: give at most one of path, url, hub, random
                              - rule: '(has(self.random) ? 1 : 0) + (has(self.classes) ? 1 : 0) + (has(self.dataset)
                                  ? 1 : 0) <= 1'
                                message: give at most one of random, classes, dataset
                              - rule: '!has(self.url) || has(self.sha256)'
                                message: url needs sha256
                              - rule: '!has(self.sha256) || has(self.url)'
                                message: sha256 needs url
                              properties:
                                path:
                                  description: A safetensors file, or a state dict saved by torch.save, relative
                                    to the manifest. On a cluster it is an absolute path in the image.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                url:
                                  description: Such a file, to download.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^https?://[^\s]+$
                                sha256:
                                  description: The checksum of the download.
                                  type: string
                                  pattern: ^[0-9a-fA-F]{64}$
                                hub:
                                  description: Such a file on the Hugging Face hub.
                                  type: object
                                  required:
                                  - repository
                                  properties:
                                    repository:
                                      description: Such as timm/resnet18.a1_in1k.
                                      type: string
                                      maxLength: 256
                                      pattern: ^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$
                                    file:
                                      description: The file in the repository.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    revision:
                                      description: A branch, tag or commit. The default is the main branch.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                random:
                                  description: 'No weights: start from the seed.'
                                  type: object
                                classes:
                                  description: The classes of the weights' last layer, in its order. They are matched
                                    to the source's by name. Without them the last layer has to be trained, unless
                                    the weights are the model's published ones.
                                  type: array
                                  minItems: 1
                                  maxItems: 30000
                                  items:
                                    type: string
                                    maxLength: 256
                                    pattern: \S
                                dataset:
                                  description: The same, as the classes of a data set in the catalogue, such as
                                    imagenet.
                                  type: string
                                  enum:
                                  - acdc
                                  - aid
                                  - baidu-person
                                  - bccd
                                  - caltech256
                                  - camvid
                                  - cifar10
                                  - cifar10-c
                                  - cifar100
                                  - cifar100-c
                                  - cityscapes
                                  - clipart1k
                                  - coco
                                  - comic2k
                                  - digits-dg
                                  - domainnet
                                  - domainnet126
                                  - emnist
                                  - emnist-digits
                                  - eurosat
                                  - fashion-mnist
                                  - fruits360
                                  - gta5
                                  - hmdb51
                                  - imagenet
                                  - imagenet-3dcc
                                  - imagenet-a
                                  - imagenet-c
                                  - imagenet-r
                                  - imagenet-sketch
                                  - imagenet-v2
                                  - imagenette
                                  - imagewoof
                                  - ixmas
                                  - kinetics400
                                  - kmnist
                                  - kth
                                  - makeml-mask
                                  - mnist
                                  - mnist-c
                                  - nico-plus
                                  - office-caltech
                                  - office-home
                                  - office31
                                  - pacs
                                  - spawrious
                                  - stanford-cars
                                  - stl10
                                  - supervisely-person
                                  - svhn
                                  - terra-incognita
                                  - tiny-imagenet
                                  - tiny-imagenet-c
                                  - ucf101
                                  - usps
                                  - visda2017
                                  - vlcs
                                  - voc2007
                                  - voc2012
                                  - voc2012-masks
                                  - watercolor2k
                                  - wi-mask
                            training:
                              description: Training on the source.
                              type: object
                              properties:
                                epochs:
                                  description: Passes over the source's training images. 0 takes the weights as
                                    they are. The default depends on the task, and is higher for a small source.
                                  type: integer
                                  maximum: 10000
                                  minimum: 0
                                batchSize:
                                  description: Images for each step. The default depends on the task.
                                  type: integer
                                  maximum: 4096
                                  minimum: 2
                                learningRate:
                                  description: The peak of AdamW's rate. The default is lower for weights that were
                                    trained before.
                                  type: number
                                  maximum: 1
                                  exclusiveMinimum: true
                                  minimum: 0
                                augment:
                                  description: Whether training images are moved and scaled at random.
                                  type: boolean
                            compression:
                              description: What is done to the trained model before it meets the domains.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.pruning) ? 1 : 0) + (has(self.quantisation) ? 1 : 0) >= 1'
                                message: give at least one of pruning, quantisation
                              properties:
                                pruning:
                                  description: 'Structured pruning: whole channels are removed, so the model is
                                    smaller and faster on any device.'
                                  type: object
                                  properties:
                                    criterion:
                                      description: 'Which channels go: those of least L1 or L2 norm, or those nearest
                                        to the others in their layer.'
                                      type: string
                                      enum:
                                      - l1
                                      - l2
                                      - fpgm
                                    ratio:
                                      description: The share of each layer's channels that is removed. 0% turns
                                        pruning off, for sweeps.
                                      type: string
                                      pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                                    fineTune:
                                      description: Training on the source afterwards. What it leaves out is as in
                                        `training`, with half the epochs.
                                      type: object
                                      properties:
                                        epochs:
                                          description: Passes over the source's training images. 0 takes the weights
                                            as they are. The default depends on the task, and is higher for a small
                                            source.
                                          type: integer
                                          maximum: 10000
                                          minimum: 0
                                        batchSize:
                                          description: Images for each step. The default depends on the task.
                                          type: integer
                                          maximum: 4096
                                          minimum: 2
                                        learningRate:
                                          description: The peak of AdamW's rate. The default is lower for weights
                                            that were trained before.
                                          type: number
                                          maximum: 1
                                          exclusiveMinimum: true
                                          minimum: 0
                                        augment:
                                          description: Whether training images are moved and scaled at random.
                                          type: boolean
                                quantisation:
                                  description: int8 under ONNX Runtime on a CPU, after any pruning. Only for methods
                                    that need no gradients.
                                  type: object
                                  properties:
                                    mode:
                                      description: static takes the activations' ranges from source images, and
                                        dynamic from each image. For sweeps, float runs ONNX Runtime without int8,
                                        and none turns it all off. The default is static, but dynamic for a transformer
                                        and where there are no source images.
                                      type: string
                                      enum:
                                      - static
                                      - dynamic
                                      - float
                                      - none
                                    calibrationImages:
                                      description: The most training images of the source that static ranges are
                                        taken from. The default is 256.
                                      type: integer
                                      maximum: 100000
                                      minimum: 1
                                    weightBits:
                                      description: How many of a weight's 8 bits are used. With all 8, x86 without
                                        VNNI needs a slower kernel.
                                      type: integer
                                      maximum: 8
                                      minimum: 7
                            method:
                              description: How the model adapts. The default is sourceOnly, which does not.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.name) ? 1 : 0) + (has(self.__import__) ? 1 : 0) == 1'
                                message: give exactly one of name, import
                              - rule: '!has(self.gradients) || has(self.__import__)'
                                message: gradients needs import
                              properties:
                                name:
                                  description: A built-in method.
                                  type: string
                                  enum:
                                  - sourceOnly
                                  - bnStatistics
                                  - bnAlpha
                                  - lame
                                  - tent
                                  - eata
                                  - sar
                                  - cotta
                                  - periodicReset
                                  - rotta
                                  - deyo
                                  - roid
                                  - shot
                                  - dann
                                  - pada
                                  - osbp
                                  - glc
                                  - entropySplit
                                import:
                                  description: Your own subclass of cloudletbench_vision.methods.Method, as package.module:Class.
                                  type: string
                                  maxLength: 512
                                  pattern: ^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*:[A-Za-z_][A-Za-z0-9_]*$
                                parameters:
                                  description: The method's settings, such as optimiser, learningRate and epochs.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                gradients:
                                  description: Whether your own method needs them, as it is taken to. With false
                                    it can run on a quantised model.
                                  type: boolean
                            search:
                              description: Chooses the method's parameters first, on corrupted images of the source.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.sampler) ? 1 : 0) + (has(self.__import__) ? 1 : 0) <= 1'
                                message: give at most one of sampler, import
                              properties:
                                sampler:
                                  description: How trials are chosen. The default is random.
                                  type: string
                                  enum:
                                  - random
                                  - grid
                                import:
                                  description: 'What takes seed= and gives an Optuna sampler: your own, or like
                                    optuna.samplers:TPESampler.'
                                  type: string
                                  maxLength: 512
                                  pattern: ^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*:[A-Za-z_][A-Za-z0-9_]*$
                                trials:
                                  description: The most settings that are tried. The first is the method's own.
                                  type: integer
                                  maximum: 10000
                                  minimum: 1
                                samples:
                                  description: 'The most corrupted source images to adapt on in each of a trial''s
                                    domains. As many are scored: others or, online, the same.'
                                  type: integer
                                  maximum: 1000000
                                  minimum: 4
                                space:
                                  description: What to vary. Each built-in method has a default.
                                  type: array
                                  minItems: 1
                                  maxItems: 32
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                  - name
                                  items:
                                    type: object
                                    required:
                                    - name
                                    x-kubernetes-validations:
                                    - rule: '!has(self.min) || has(self.max)'
                                      message: min needs max
                                    - rule: '!has(self.max) || has(self.min)'
                                      message: max needs min
                                    - rule: '!has(self.scale) || has(self.min)'
                                      message: scale needs min
                                    properties:
                                      name:
                                        description: A parameter of the method.
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                      values:
                                        description: The values to try.
                                        type: array
                                        minItems: 1
                                        maxItems: 256
                                        items:
                                          x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      min:
                                        description: The low end of a range.
                                        type: number
                                      max:
                                        description: The high end of a range.
                                        type: number
                                      scale:
                                        description: How the range is drawn from. The default is linear.
                                        type: string
                                        enum:
                                        - linear
                                        - log
                                        - integer
                            protocol:
                              description: heldOut adapts on some images and scores others. online predicts each
                                batch, then updates on it. The default is heldOut on the device, and online when
                                serving users.
                              type: string
                              enum:
                              - heldOut
                              - online
                            state:
                              description: Whether what was learnt carries over, or each domain starts from the
                                source model.
                              type: string
                              enum:
                              - continual
                              - reset
                            batchSize:
                              description: Images for each update. The default is 64 for classification, 16 for
                                action, and otherwise 8.
                              type: integer
                              maximum: 65536
                              minimum: 1
                            batching:
                              description: 'When serving users: how their frames are gathered for prediction.'
                              type: object
                              properties:
                                maxSize:
                                  description: The most frames in a batch. 1 turns batching off.
                                  type: integer
                                  maximum: 4096
                                  minimum: 1
                                maxWait:
                                  description: How long a frame may wait for others while the backend is idle. With
                                    0s, a batch is whatever came while the last one was worked on.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                            falseRejection:
                              description: 'Where there are unknown classes: the share of the source''s validation
                                data that the confidence threshold rejects.'
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            rejectBelow:
                              description: 'That threshold itself: a prediction of less confidence is unknown. It
                                is needed without sources.'
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            device:
                              description: cpu or cuda. Without a GPU, cuda fails.
                              type: string
                              maxLength: 16
                              pattern: ^(cpu|cuda(:[0-9]+)?)$
                            image:
                              description: A container image built on the vision image, with your own method or
                                model. Local runs ignore it.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                        footprint:
                          description: 'What the footprint application stands in for: it spends that CPU time, and
                            sends those reply sizes.'
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.path) ? 1 : 0) + (has(self.inline) ? 1 : 0) == 1'
                            message: give exactly one of path, inline
                          properties:
                            path:
                              description: A file that `cloudletbench footprint` wrote, relative to the manifest.
                                The command line reads it into inline; a cluster cannot.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                            inline:
                              description: The content of such a file.
                              type: object
                              required:
                              - calibration
                              - kinds
                              - steps
                              properties:
                                formatVersion:
                                  description: Of this format.
                                  type: integer
                                  enum:
                                  - 1
                                calibration:
                                  description: What it was derived from.
                                  type: object
                                  required:
                                  - experiment
                                  - application
                                  - traceDigest
                                  - users
                                  properties:
                                    experiment:
                                      description: The Experiment that was measured.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    application:
                                      description: The built-in application, image, program or endpoint.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    traceDigest:
                                      description: The trace that was played.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    traceFrames:
                                      description: The frames of its main route, if that is known.
                                      type: integer
                                      minimum: 1
                                    users:
                                      description: The most users in the runs that were read.
                                      type: integer
                                      minimum: 1
                                    cores:
                                      description: What an instance could use.
                                      type: number
                                      maximum: 1000000
                                      exclusiveMinimum: true
                                      minimum: 0
                                    device:
                                      description: What did the work.
                                      type: string
                                      enum:
                                      - cpu
                                      - gpu
                                    processor:
                                      description: The CPU's or GPU's model.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    links:
                                      description: A fingerprint of each shaped link.
                                      type: array
                                      maxItems: 64
                                      items:
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                    doubts:
                                      description: Why the figures may be off. Every prediction repeats them.
                                      type: array
                                      maxItems: 64
                                      items:
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                    disturbed:
                                      description: A run was not valid, or other work held the backend up. It widens
                                        the predictions' ranges.
                                      type: boolean
                                    serviceFactors:
                                      description: 'Where frames overlapped in a backend whose workers were not
                                        known: the true service times over those given here, with one worker and
                                        with one for every frame.'
                                      type: array
                                      minItems: 2
                                      maxItems: 2
                                      items:
                                        type: number
                                        maximum: 1000000
                                        exclusiveMinimum: true
                                        minimum: 0
                                    failedBeyond:
                                      description: With more users than this on an instance, one crashed or answered
                                        with errors.
                                      type: integer
                                      minimum: 0
                                memoryBytes:
                                  description: The most that an instance held.
                                  type: integer
                                  maximum: 4398046511104
                                  minimum: 0
                                serverCpuMs:
                                  description: The part of each frame's CPU time that went to receiving and answering
                                    it.
                                  type: number
                                  maximum: 3600000
                                  minimum: 0
                                batchExtraCost:
                                  description: The share of a frame's time that it adds to a batch, where batches
                                    of several sizes were measured.
                                  type: number
                                  maximum: 1
                                  minimum: 0
                                paces:
                                  description: How cost changes with load, where several frame rates or numbers
                                    of users were measured.
                                  type: array
                                  minItems: 2
                                  maxItems: 16
                                  items:
                                    type: object
                                    required:
                                    - utilization
                                    - costFactor
                                    properties:
                                      utilization:
                                        description: How busy the cores or the GPU were, from 0 to 1. With a saturated
                                          `concurrency`, the workers.
                                        type: number
                                        maximum: 1
                                        minimum: 0
                                      costFactor:
                                        description: Multiplies a frame's time on them.
                                        type: number
                                        maximum: 1000
                                        exclusiveMinimum: true
                                        minimum: 0
                                      driftFactor:
                                        description: Multiplies the `drift`'s deviation.
                                        type: number
                                        maximum: 1000
                                        minimum: 0
                                concurrency:
                                  description: What runs with more users showed.
                                  type: object
                                  required:
                                  - workers
                                  properties:
                                    workers:
                                      description: How many frames an instance worked on at once, each at about
                                        the speed of a lone one.
                                      type: integer
                                      maximum: 100000
                                      minimum: 1
                                    saturated:
                                      description: False where no load made frames wait, so that there may be more
                                        workers.
                                      type: boolean
                                    scheduling:
                                      description: Whether further frames waited in turn, or slowed down all the
                                        others.
                                      type: string
                                      enum:
                                      - queue
                                      - sharing
                                    maxQueue:
                                      description: How many frames could wait, where the instance answered further
                                        ones with an error.
                                      type: integer
                                      maximum: 1000000
                                      minimum: 0
                                    overtakeRate:
                                      description: The share of frames that jumped the queue, as an unfair lock
                                        lets them. The first in it goes last.
                                      type: number
                                      maximum: 1
                                      minimum: 0
                                errorRate:
                                  description: The share of frames that the backend failed to answer, without load.
                                  type: number
                                  maximum: 1
                                  minimum: 0
                                drift:
                                  description: The machine's slow and fast spells, where one user played the trace
                                    more than once.
                                  type: object
                                  required:
                                  - deviation
                                  - seconds
                                  properties:
                                    deviation:
                                      description: The standard deviation of the log of a spell's factor on service
                                        times. 0.1 is about 10%.
                                      type: number
                                      maximum: 10
                                      exclusiveMinimum: true
                                      minimum: 0
                                    seconds:
                                      description: How long a spell lasts.
                                      type: number
                                      maximum: 1000000
                                      minimum: 0.01
                                kinds:
                                  description: The kinds of frames.
                                  type: array
                                  minItems: 1
                                  maxItems: 4
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                  - name
                                  items:
                                    type: object
                                    required:
                                    - name
                                    properties:
                                      name:
                                        description: light, medium and heavy are frames that cost alike. feedback
                                          is a frame that gives some.
                                        type: string
                                        enum:
                                        - light
                                        - medium
                                        - heavy
                                        - feedback
                                      spread:
                                        description: Equally likely factors on a step's times.
                                        type: array
                                        minItems: 1
                                        maxItems: 1000
                                        items:
                                          type: number
                                          maximum: 1000
                                          minimum: 0
                                      networkMs:
                                        description: The median round trip outside the backend, where no link was
                                          shaped.
                                        type: number
                                        maximum: 3600000
                                        minimum: 0
                                      fit:
                                        description: How one half of the frames predicts the other.
                                        type: object
                                        required:
                                        - samples
                                        - ksDistance
                                        - medianError
                                        - p95Error
                                        properties:
                                          samples:
                                            description: The frames that were held out.
                                            type: integer
                                            minimum: 1
                                          ksDistance:
                                            description: The largest gap between the predicted and the held-out
                                              distribution of service times.
                                            type: number
                                            maximum: 1
                                            minimum: 0
                                          medianError:
                                            description: Predicted over held-out, less 1.
                                            type: number
                                          p95Error:
                                            description: The same for the 95th percentile.
                                            type: number
                                steps:
                                  description: The steps of the task, as far as users came.
                                  type: array
                                  minItems: 1
                                  maxItems: 1000
                                  items:
                                    type: object
                                    required:
                                    - frames
                                    - feedback
                                    - costs
                                    properties:
                                      frames:
                                        description: 'A letter for each frame: its kind''s initial, as a capital
                                          if the frame was measured.'
                                        type: string
                                        maxLength: 1000000
                                        pattern: ^[lmhLMH]+$
                                      feedback:
                                        description: 'A sign for each frame: + completes the step, - is taken for
                                          a mistake, and . gives nothing.'
                                        type: string
                                        maxLength: 1000000
                                        pattern: ^[-+.]+$
                                      costs:
                                        description: One for each kind.
                                        type: array
                                        minItems: 1
                                        maxItems: 4
                                        items:
                                          type: object
                                          required:
                                          - kind
                                          - serviceMs
                                          properties:
                                            kind:
                                              description: One of the footprint's kinds.
                                              type: string
                                              enum:
                                              - light
                                              - medium
                                              - heavy
                                              - feedback
                                            samples:
                                              description: 0 where the figures were taken from the other steps.
                                              type: integer
                                              minimum: 0
                                            serviceMs:
                                              description: The mean time in the backend, without waiting for other
                                                frames.
                                              type: number
                                              maximum: 3600000
                                              minimum: 0
                                            cpuMs:
                                              description: The mean CPU time. Where it was not measured, the whole
                                                service time is taken for it.
                                              type: number
                                              maximum: 3600000
                                              minimum: 0
                                            requestBytes:
                                              description: The mean size of a request.
                                              type: integer
                                              minimum: 0
                                            replyBytes:
                                              description: The mean size of a reply. Where it was not measured,
                                                replies are as small as they can be.
                                              type: integer
                                              maximum: 33554432
                                              minimum: 0
                                explained:
                                  description: Goodness of fit over all kinds.
                                  type: object
                                  required:
                                  - byKind
                                  - byFeedback
                                  properties:
                                    byKind:
                                      description: The share of the variance of held-out log service times that
                                        kind and step explain.
                                      type: number
                                      maximum: 1
                                    byFeedback:
                                      description: The share that feedback alone explains.
                                      type: number
                                      maximum: 1
                        template:
                          description: A pod template for your own image. The first container is the application.
                            Only on a cluster.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        port:
                          description: The port on which the template's application listens.
                          type: integer
                          maximum: 65535
                          minimum: 1
                        command:
                          description: A program, started in the manifest's folder. It must listen on 127.0.0.1
                            at $(PORT), which is replaced in the arguments and set in the environment. Only in local
                            runs.
                          type: array
                          minItems: 1
                          maxItems: 256
                          items:
                            type: string
                        endpoint:
                          description: A backend that already runs, such as ws://cloudlet.example:9099 or https://cloudlet.example/detect.
                          type: string
                          maxLength: 4096
                          pattern: ^[^\x00]+$
                        observe:
                          description: The pods or the process behind the endpoint, whose CPU, memory, GPU and restarts
                            are then recorded.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.selector) ? 1 : 0) + (has(self.pid) ? 1 : 0) + (has(self.pidFile) ?
                              1 : 0) + (has(self.port) ? 1 : 0) == 1'
                            message: give exactly one of selector, pid, pidFile, port
                          properties:
                            selector:
                              description: 'The pods that have all these labels, in the Experiment''s namespace,
                                such as {app: detector}. Only on a cluster.'
                              type: object
                              minProperties: 1
                              maxProperties: 16
                              additionalProperties:
                                type: string
                            pid:
                              description: A process of this machine, with its children. Only in local runs.
                              type: integer
                              maximum: 2147483647
                              minimum: 1
                            pidFile:
                              description: A file that holds the process's id, relative to the manifest's folder.
                                A restart is followed. Only in local runs.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                            port:
                              description: The process that listens on this TCP port here. A restart is followed.
                                Only in local runs.
                              type: integer
                              maximum: 65535
                              minimum: 1
                        protocol:
                          description: What a template, command or endpoint speaks. The default is Gabriel over
                            WebSocket.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.gabriel) ? 1 : 0) + (has(self.legacyGabriel) ? 1 : 0) + (has(self.http)
                              ? 1 : 0) + (has(self.openai) ? 1 : 0) + (has(self.websocket) ? 1 : 0) + (has(self.grpc)
                              ? 1 : 0) + (has(self.custom) ? 1 : 0) <= 1'
                            message: give at most one of gabriel, legacyGabriel, http, openai, websocket, grpc,
                              custom
                          properties:
                            gabriel:
                              description: Version 5 of Gabriel's protocol. It is the default, unless an endpoint's
                                scheme is http or https.
                              type: object
                              properties:
                                transport:
                                  description: What carries the messages. The default is what an endpoint's scheme
                                    says, or websocket.
                                  type: string
                                  enum:
                                  - websocket
                                  - zeromq
                                  - grpc
                                engine:
                                  description: The engine that gets the frames. Needed where the server has several.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                            legacyGabriel:
                              description: 'Gabriel''s first protocol, which EdgeDroid 1.0 spoke: a TCP stream of
                                frames and one of results.'
                              type: object
                              properties:
                                resultsPort:
                                  description: The port of the result stream. A local command is given its own,
                                    as $(RESULTS_PORT).
                                  type: integer
                                  maximum: 65535
                                  minimum: 1
                            http:
                              description: An HTTP/1.1 request for each frame.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.multipart) ? 1 : 0) + (has(self.template) ? 1 : 0) <= 1'
                                message: give at most one of multipart, template
                              properties:
                                path:
                                  description: With any query. It may hold $(SESSION) and $(FRAME). The default
                                    is an endpoint's path, or /.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^/[!-~]*$
                                method:
                                  description: The requests' method.
                                  type: string
                                  enum:
                                  - POST
                                  - PUT
                                headers:
                                  description: They add to the usual ones, or replace them.
                                  type: array
                                  maxItems: 32
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                  - name
                                  items:
                                    type: object
                                    required:
                                    - name
                                    x-kubernetes-validations:
                                    - rule: '(has(self.value) ? 1 : 0) + (has(self.valueFrom) ? 1 : 0) == 1'
                                      message: give exactly one of value, valueFrom
                                    - rule: '!has(self.prefix) || has(self.valueFrom)'
                                      message: prefix needs valueFrom
                                    properties:
                                      name:
                                        description: The header's name.
                                        type: string
                                        maxLength: 256
                                        pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                      value:
                                        description: Its value, which is stored with the results. It may hold $(SESSION)
                                          and $(FRAME).
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[ -~]*$
                                      valueFrom:
                                        description: A value that is stored nowhere.
                                        type: object
                                        required:
                                        - secretKeyRef
                                        properties:
                                          secretKeyRef:
                                            description: A local run takes it from $CLOUDLETBENCH_SECRET_<NAME>_<KEY>,
                                              or from a Secret in the manifests.
                                            type: object
                                            required:
                                            - name
                                            - key
                                            properties:
                                              name:
                                                description: A Secret in the Experiment's namespace.
                                                type: string
                                                maxLength: 253
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              key:
                                                description: One of its keys.
                                                type: string
                                                maxLength: 253
                                                pattern: ^[A-Za-z0-9._-]+$
                                      prefix:
                                        description: What goes before the Secret's value, such as "Bearer ".
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[ -~]*$
                                multipart:
                                  description: Sends a form. Without it or a template, the body is the JPEG itself.
                                  type: object
                                  properties:
                                    field:
                                      description: The form field that holds the image.
                                      type: string
                                      maxLength: 256
                                      pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                    fields:
                                      description: Other fields. They may hold $(SESSION) and $(FRAME).
                                      type: object
                                      additionalProperties:
                                        type: string
                                        maxLength: 4096
                                template:
                                  description: Sends a body of your own.
                                  type: object
                                  required:
                                  - body
                                  properties:
                                    body:
                                      description: 'JSON or other text, with $(IMAGE_BASE64), $(IMAGE_SIZE), $(TENSOR_SIZE),
                                        $(SESSION) and $(FRAME). For conversations: $(MESSAGES), the history as
                                        a JSON list, or "$(QUESTION)", the newest text alone.'
                                      type: string
                                      minLength: 1
                                      maxLength: 65536
                                    binaryTensor:
                                      description: Appends the JPEG as a tensor of this type, by the binary data
                                        extension of KServe v2 and Triton.
                                      type: string
                                      enum:
                                      - BYTES
                                      - UINT8
                                stream:
                                  description: Times a reply that comes in parts, as server-sent events, NDJSON
                                    or plain text.
                                  type: object
                                  properties:
                                    field:
                                      description: Where each event or line has its piece of the text, such as message.content.
                                        The default is all of it, for a stream of plain text.
                                      type: string
                                      maxLength: 1024
                                      pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                    outputTokens:
                                      description: Where one of them counts the reply's tokens. If none does, chunks
                                        are counted.
                                      type: string
                                      maxLength: 1024
                                      pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                    inputTokens:
                                      description: Likewise for the request's tokens.
                                      type: string
                                      maxLength: 1024
                                      pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                    endWhen:
                                      description: Conditions that all hold in the event that ends a whole reply.
                                        A stream without it was cut short.
                                      type: array
                                      minItems: 1
                                      maxItems: 16
                                      items:
                                        type: object
                                        properties:
                                          field:
                                            description: A path into the reply's JSON, where [*] is any item. The
                                              default is the whole reply.
                                            type: string
                                            maxLength: 1024
                                            pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                          equals:
                                            description: The field has this text, number or truth value.
                                            x-kubernetes-preserve-unknown-fields: true
                                          matches:
                                            description: This regular expression is found in the field.
                                            type: string
                                            maxLength: 4096
                                            pattern: ^[^\x00]+$
                                          atLeast:
                                            description: The field is a number, and no smaller.
                                            type: number
                                          atMost:
                                            description: The field is a number, and no larger.
                                            type: number
                                          present:
                                            description: Whether the field is there, and neither null nor empty.
                                            type: boolean
                                serverTiming:
                                  description: The metric of Server-Timing that is the processing time. The default
                                    is total, or the only one.
                                  type: string
                                  maxLength: 256
                                  pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                maxConnections:
                                  description: For each user. A frame in flight takes a connection, so this also
                                    bounds a user's tokens.
                                  type: integer
                                  maximum: 64
                                  minimum: 1
                            openai:
                              description: OpenAI's API for streamed chat completions and audio transcriptions.
                                It is for conversations.
                              type: object
                              required:
                              - model
                              properties:
                                model:
                                  description: The name under which the server offers the model.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                api:
                                  description: The default is transcriptions where every turn is speech alone, and
                                    else chat.
                                  type: string
                                  enum:
                                  - chat
                                  - transcriptions
                                extraBody:
                                  description: Further fields of each request, such as max_tokens, temperature or
                                    language.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                path:
                                  description: Where the API begins. The default is an endpoint's path, or /v1.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^/[!-~]*$
                                headers:
                                  description: They add to the usual ones, or replace them. An API key goes here,
                                    from a Secret.
                                  type: array
                                  maxItems: 32
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                  - name
                                  items:
                                    type: object
                                    required:
                                    - name
                                    x-kubernetes-validations:
                                    - rule: '(has(self.value) ? 1 : 0) + (has(self.valueFrom) ? 1 : 0) == 1'
                                      message: give exactly one of value, valueFrom
                                    - rule: '!has(self.prefix) || has(self.valueFrom)'
                                      message: prefix needs valueFrom
                                    properties:
                                      name:
                                        description: The header's name.
                                        type: string
                                        maxLength: 256
                                        pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                      value:
                                        description: Its value, which is stored with the results. It may hold $(SESSION)
                                          and $(FRAME).
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[ -~]*$
                                      valueFrom:
                                        description: A value that is stored nowhere.
                                        type: object
                                        required:
                                        - secretKeyRef
                                        properties:
                                          secretKeyRef:
                                            description: A local run takes it from $CLOUDLETBENCH_SECRET_<NAME>_<KEY>,
                                              or from a Secret in the manifests.
                                            type: object
                                            required:
                                            - name
                                            - key
                                            properties:
                                              name:
                                                description: A Secret in the Experiment's namespace.
                                                type: string
                                                maxLength: 253
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              key:
                                                description: One of its keys.
                                                type: string
                                                maxLength: 253
                                                pattern: ^[A-Za-z0-9._-]+$
                                      prefix:
                                        description: What goes before the Secret's value, such as "Bearer ".
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[ -~]*$
                            websocket:
                              description: A WebSocket message for each frame, to a service that is not Gabriel's.
                              type: object
                              properties:
                                path:
                                  description: With any query. It may hold $(SESSION). The default is an endpoint's
                                    path, or /.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^/[!-~]*$
                                headers:
                                  description: They are sent with the handshake.
                                  type: array
                                  maxItems: 32
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                  - name
                                  items:
                                    type: object
                                    required:
                                    - name
                                    x-kubernetes-validations:
                                    - rule: '(has(self.value) ? 1 : 0) + (has(self.valueFrom) ? 1 : 0) == 1'
                                      message: give exactly one of value, valueFrom
                                    - rule: '!has(self.prefix) || has(self.valueFrom)'
                                      message: prefix needs valueFrom
                                    properties:
                                      name:
                                        description: The header's name.
                                        type: string
                                        maxLength: 256
                                        pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                      value:
                                        description: Its value, which is stored with the results. It may hold $(SESSION)
                                          and $(FRAME).
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[ -~]*$
                                      valueFrom:
                                        description: A value that is stored nowhere.
                                        type: object
                                        required:
                                        - secretKeyRef
                                        properties:
                                          secretKeyRef:
                                            description: A local run takes it from $CLOUDLETBENCH_SECRET_<NAME>_<KEY>,
                                              or from a Secret in the manifests.
                                            type: object
                                            required:
                                            - name
                                            - key
                                            properties:
                                              name:
                                                description: A Secret in the Experiment's namespace.
                                                type: string
                                                maxLength: 253
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              key:
                                                description: One of its keys.
                                                type: string
                                                maxLength: 253
                                                pattern: ^[A-Za-z0-9._-]+$
                                      prefix:
                                        description: What goes before the Secret's value, such as "Bearer ".
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[ -~]*$
                                subprotocol:
                                  description: Offered in the handshake, as Sec-WebSocket-Protocol.
                                  type: string
                                  maxLength: 256
                                  pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                firstMessage:
                                  description: Text that is sent once, before any frame, such as settings. It may
                                    hold $(SESSION).
                                  type: string
                                  minLength: 1
                                  maxLength: 65536
                                template:
                                  description: Sends each frame as a text message of your own. Without it, the JPEG
                                    is a binary message.
                                  type: object
                                  required:
                                  - body
                                  properties:
                                    body:
                                      description: 'JSON or other text, with $(IMAGE_BASE64), $(IMAGE_SIZE), $(TENSOR_SIZE),
                                        $(SESSION) and $(FRAME). For conversations: $(MESSAGES), the history as
                                        a JSON list, or "$(QUESTION)", the newest text alone.'
                                      type: string
                                      minLength: 1
                                      maxLength: 65536
                                    binaryTensor:
                                      description: Appends the JPEG as a tensor of this type, by the binary data
                                        extension of KServe v2 and Triton.
                                      type: string
                                      enum:
                                      - BYTES
                                      - UINT8
                                idField:
                                  description: Where a reply repeats the $(FRAME) of the template. Without it, replies
                                    are matched in order.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                replyWhen:
                                  description: Conditions that all hold in a message that answers a frame. Other
                                    messages are passed over, unless they are errors.
                                  type: array
                                  minItems: 1
                                  maxItems: 16
                                  items:
                                    type: object
                                    properties:
                                      field:
                                        description: A path into the reply's JSON, where [*] is any item. The default
                                          is the whole reply.
                                        type: string
                                        maxLength: 1024
                                        pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                      equals:
                                        description: The field has this text, number or truth value.
                                        x-kubernetes-preserve-unknown-fields: true
                                      matches:
                                        description: This regular expression is found in the field.
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                      atLeast:
                                        description: The field is a number, and no smaller.
                                        type: number
                                      atMost:
                                        description: The field is a number, and no larger.
                                        type: number
                                      present:
                                        description: Whether the field is there, and neither null nor empty.
                                        type: boolean
                            grpc:
                              description: A method of any gRPC service, or a model behind KServe's protocol v2.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.method) ? 1 : 0) + (has(self.kserve) ? 1 : 0) == 1'
                                message: give exactly one of method, kserve
                              - rule: '(has(self.kserve) ? 1 : 0) + (has(self.descriptorSet) ? 1 : 0) <= 1'
                                message: give at most one of kserve, descriptorSet
                              - rule: '(has(self.kserve) ? 1 : 0) + (has(self.imageField) ? 1 : 0) <= 1'
                                message: give at most one of kserve, imageField
                              - rule: '(has(self.kserve) ? 1 : 0) + (has(self.idField) ? 1 : 0) <= 1'
                                message: give at most one of kserve, idField
                              properties:
                                method:
                                  description: The method that takes frames, as package.Service/Method. It may be
                                    unary or streaming.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^/?[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*[/.][A-Za-z_][A-Za-z0-9_]*$
                                kserve:
                                  description: A model behind KServe's protocol v2, as Triton serves it. It needs
                                    no reflection or descriptor set.
                                  type: object
                                  required:
                                  - model
                                  properties:
                                    model:
                                      description: The model's name.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    version:
                                      description: The default is the server's choice.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    input:
                                      description: The input that takes the JPEG. The default is the model's only
                                        one that `request` does not give.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    datatype:
                                      description: That input's type. The default is what the server says. With
                                        input and datatype, it is not asked.
                                      type: string
                                      enum:
                                      - BYTES
                                      - UINT8
                                    shape:
                                      description: That input's shape. A -1 is 1, but for the last of a UINT8 input,
                                        which is the JPEG's size. The default is what the server says, or [-1].
                                      type: array
                                      maxItems: 8
                                      items:
                                        type: integer
                                        maximum: 2147483647
                                        minimum: -1
                                    stream:
                                      description: Sends a task's frames on one call of Triton's ModelStreamInfer,
                                        and not each on one of ModelInfer.
                                      type: boolean
                                descriptorSet:
                                  description: Describes the service. The default is to ask the server's reflection.
                                  type: object
                                  x-kubernetes-validations:
                                  - rule: '(has(self.path) ? 1 : 0) + (has(self.inline) ? 1 : 0) == 1'
                                    message: give exactly one of path, inline
                                  properties:
                                    path:
                                      description: A file that `protoc --include_imports --descriptor_set_out` wrote,
                                        relative to the manifest. The command line reads it into inline; a cluster
                                        cannot.
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                    inline:
                                      description: The content of such a file, in Base64.
                                      type: string
                                      minLength: 1
                                      maxLength: 200000
                                imageField:
                                  description: The request's field for the JPEG, such as image.content. A string
                                    gets it in Base64. The default is the only field of type bytes.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                request:
                                  description: The request's other fields, as in protobuf's JSON. Text may hold
                                    $(SESSION), $(FRAME) and $(IMAGE_SIZE), also for a field that is a number.
                                  type: object
                                  additionalProperties:
                                    x-kubernetes-preserve-unknown-fields: true
                                firstMessage:
                                  description: 'For a method that takes a stream: a request that opens each call,
                                    such as settings. It may hold $(SESSION).'
                                  type: object
                                  additionalProperties:
                                    x-kubernetes-preserve-unknown-fields: true
                                idField:
                                  description: 'For a bidirectional stream: where a reply repeats the $(FRAME) that
                                    `request` gave. The default is one reply for each frame, in order.'
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                replyWhen:
                                  description: 'For a bidirectional stream: conditions that all hold in a message
                                    that answers a frame. Other messages are passed over, unless they are errors.'
                                  type: array
                                  minItems: 1
                                  maxItems: 16
                                  items:
                                    type: object
                                    properties:
                                      field:
                                        description: A path into the reply's JSON, where [*] is any item. The default
                                          is the whole reply.
                                        type: string
                                        maxLength: 1024
                                        pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                      equals:
                                        description: The field has this text, number or truth value.
                                        x-kubernetes-preserve-unknown-fields: true
                                      matches:
                                        description: This regular expression is found in the field.
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                      atLeast:
                                        description: The field is a number, and no smaller.
                                        type: number
                                      atMost:
                                        description: The field is a number, and no larger.
                                        type: number
                                      present:
                                        description: Whether the field is there, and neither null nor empty.
                                        type: boolean
                                metadata:
                                  description: Sent with each call, as headers are in HTTP.
                                  type: array
                                  maxItems: 32
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                  - name
                                  items:
                                    type: object
                                    required:
                                    - name
                                    x-kubernetes-validations:
                                    - rule: '(has(self.value) ? 1 : 0) + (has(self.valueFrom) ? 1 : 0) == 1'
                                      message: give exactly one of value, valueFrom
                                    - rule: '!has(self.prefix) || has(self.valueFrom)'
                                      message: prefix needs valueFrom
                                    properties:
                                      name:
                                        description: The header's name.
                                        type: string
                                        maxLength: 256
                                        pattern: ^[A-Za-z0-9!#$%&'*+.^_|~-]+$
                                      value:
                                        description: Its value, which is stored with the results. It may hold $(SESSION)
                                          and $(FRAME).
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[ -~]*$
                                      valueFrom:
                                        description: A value that is stored nowhere.
                                        type: object
                                        required:
                                        - secretKeyRef
                                        properties:
                                          secretKeyRef:
                                            description: A local run takes it from $CLOUDLETBENCH_SECRET_<NAME>_<KEY>,
                                              or from a Secret in the manifests.
                                            type: object
                                            required:
                                            - name
                                            - key
                                            properties:
                                              name:
                                                description: A Secret in the Experiment's namespace.
                                                type: string
                                                maxLength: 253
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              key:
                                                description: One of its keys.
                                                type: string
                                                maxLength: 253
                                                pattern: ^[A-Za-z0-9._-]+$
                                      prefix:
                                        description: What goes before the Secret's value, such as "Bearer ".
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[ -~]*$
                            custom:
                              description: A protocol of your own, over TCP.
                              type: object
                              required:
                              - import
                              properties:
                                import:
                                  description: A subclass of cloudletbench_emulator.transports.Transport, as module:Class.
                                  type: string
                                  maxLength: 253
                                  pattern: ^[A-Za-z_][A-Za-z0-9_.]*:[A-Za-z_][A-Za-z0-9_]*$
                                parameters:
                                  description: What the class finds in `self.route.parameters`.
                                  type: object
                                  additionalProperties:
                                    x-kubernetes-preserve-unknown-fields: true
                                image:
                                  description: An image that adds the class to the emulator's. Local runs ignore
                                    it.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                            tls:
                              description: Turns TLS on. An endpoint with a secure scheme, such as https, has it
                                anyway.
                              type: object
                              x-kubernetes-validations:
                              - rule: '(has(self.ca) ? 1 : 0) + (has(self.caFrom) ? 1 : 0) <= 1'
                                message: give at most one of ca, caFrom
                              properties:
                                ca:
                                  description: The certificates to trust, as PEM text. The default is the system's.
                                  type: string
                                  maxLength: 65536
                                caFrom:
                                  description: The same, from a Secret.
                                  type: object
                                  required:
                                  - secretKeyRef
                                  properties:
                                    secretKeyRef:
                                      description: A local run takes it from $CLOUDLETBENCH_SECRET_<NAME>_<KEY>,
                                        or from a Secret in the manifests.
                                      type: object
                                      required:
                                      - name
                                      - key
                                      properties:
                                        name:
                                          description: A Secret in the Experiment's namespace.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        key:
                                          description: One of its keys.
                                          type: string
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9._-]+$
                                serverName:
                                  description: The name that the certificate must have. The default is the endpoint's
                                    host, or localhost.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                            feedback:
                              description: What in a reply is feedback, and where the step is. The default is the
                                keys feedback and step.
                              type: object
                              properties:
                                positive:
                                  description: Conditions that all hold in positive feedback. The default is that
                                    the step has risen.
                                  type: array
                                  minItems: 1
                                  maxItems: 16
                                  items:
                                    type: object
                                    properties:
                                      field:
                                        description: A path into the reply's JSON, where [*] is any item. The default
                                          is the whole reply.
                                        type: string
                                        maxLength: 1024
                                        pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                      equals:
                                        description: The field has this text, number or truth value.
                                        x-kubernetes-preserve-unknown-fields: true
                                      matches:
                                        description: This regular expression is found in the field.
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                      atLeast:
                                        description: The field is a number, and no smaller.
                                        type: number
                                      atMost:
                                        description: The field is a number, and no larger.
                                        type: number
                                      present:
                                        description: Whether the field is there, and neither null nor empty.
                                        type: boolean
                                negative:
                                  description: Conditions that all hold in negative feedback. They are tried first.
                                  type: array
                                  minItems: 1
                                  maxItems: 16
                                  items:
                                    type: object
                                    properties:
                                      field:
                                        description: A path into the reply's JSON, where [*] is any item. The default
                                          is the whole reply.
                                        type: string
                                        maxLength: 1024
                                        pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                      equals:
                                        description: The field has this text, number or truth value.
                                        x-kubernetes-preserve-unknown-fields: true
                                      matches:
                                        description: This regular expression is found in the field.
                                        type: string
                                        maxLength: 4096
                                        pattern: ^[^\x00]+$
                                      atLeast:
                                        description: The field is a number, and no smaller.
                                        type: number
                                      atMost:
                                        description: The field is a number, and no larger.
                                        type: number
                                      present:
                                        description: Whether the field is there, and neither null nor empty.
                                        type: boolean
                                step:
                                  description: Where the step is. Without it, positive feedback completes one step.
                                  type: object
                                  properties:
                                    field:
                                      description: Where the reply says how many steps are complete. The default
                                        is the whole reply.
                                      type: string
                                      maxLength: 1024
                                      pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                    add:
                                      description: Added to it, such as -1 where it names the current step, from
                                        1.
                                      type: integer
                                      maximum: 1000
                                      minimum: -1000
                                    values:
                                      description: What the field holds after 1, 2, 3 and more steps, where it is
                                        no count.
                                      type: array
                                      minItems: 1
                                      maxItems: 1000
                                      items:
                                        x-kubernetes-preserve-unknown-fields: true
                                        nullable: true
                            errorWhen:
                              description: Conditions that all hold in a reply that is an error, so that its frame
                                is lost. The default is a non-empty `error` at the top of the reply's JSON. With
                                an empty list, only the status decides.
                              type: array
                              maxItems: 16
                              items:
                                type: object
                                properties:
                                  field:
                                    description: A path into the reply's JSON, where [*] is any item. The default
                                      is the whole reply.
                                    type: string
                                    maxLength: 1024
                                    pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                  equals:
                                    description: The field has this text, number or truth value.
                                    x-kubernetes-preserve-unknown-fields: true
                                  matches:
                                    description: This regular expression is found in the field.
                                    type: string
                                    maxLength: 4096
                                    pattern: ^[^\x00]+$
                                  atLeast:
                                    description: The field is a number, and no smaller.
                                    type: number
                                  atMost:
                                    description: The field is a number, and no larger.
                                    type: number
                                  present:
                                    description: Whether the field is there, and neither null nor empty.
                                    type: boolean
                        tap:
                          description: Puts a proxy beside a template or a command. It timestamps frames, and reaches
                            an application that listens only on localhost.
                          type: boolean
                        metrics:
                          description: Records the Prometheus metrics of a template, a command or an endpoint, such
                            as its queue.
                          type: object
                          properties:
                            path:
                              description: Where the backend serves them.
                              type: string
                              maxLength: 4096
                              pattern: ^/[!-~]*$
                            port:
                              description: The default is the port that users reach, with the protocol's TLS and
                                headers. Any other is read over plain HTTP, without them. A command can take a free
                                one instead, as $(METRICS_PORT).
                              type: integer
                              maximum: 65535
                              minimum: 1
                            series:
                              description: What to record besides the queue and cache gauges of vLLM, llama.cpp
                                and Triton.
                              type: array
                              maxItems: 32
                              x-kubernetes-list-type: map
                              x-kubernetes-list-map-keys:
                              - name
                              items:
                                type: object
                                required:
                                - name
                                properties:
                                  name:
                                    description: A gauge, a counter, a histogram or a summary, such as vllm:request_queue_time_seconds.
                                    type: string
                                    maxLength: 253
                                    pattern: ^[A-Za-z_:][A-Za-z0-9_:]*$
                                  labels:
                                    description: Takes only the series that have these labels.
                                    type: object
                                    maxProperties: 16
                                    additionalProperties:
                                      type: string
                                      maxLength: 4096
                                      pattern: ^[^\x00]+$
                                  combine:
                                    description: How a gauge's series, and a pool's instances, become one number.
                                      The default is sum, or mean for a name that ends like a share, in _ratio,
                                      _perc, _percent, _percentage, _fraction, _utilization, _usage or _hit_rate.
                                    type: string
                                    enum:
                                    - sum
                                    - mean
                                    - max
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
                        replicas:
                          description: Shared instances, over which users are spread evenly. The default is 1.
                          type: integer
                          maximum: 1000
                          minimum: 1
                        gpu:
                          description: GPUs for each pod. Local runs ignore it.
                          type: object
                          properties:
                            count:
                              description: Devices, slices or MIG instances for each pod.
                              type: integer
                              maximum: 64
                              minimum: 1
                            resource:
                              description: The resource name, such as nvidia.com/gpu.shared or nvidia.com/mig-1g.5gb.
                              type: string
                              maxLength: 317
                              pattern: ^[a-z0-9.-]+/[A-Za-z0-9._-]+$
                        resources:
                          description: Requests and limits, as in a container. Local runs apply the CPU limit alone.
                          type: object
                          properties:
                            requests:
                              description: What the scheduler reserves.
                              type: object
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                                pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                            limits:
                              description: The most that may be used.
                              type: object
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                                pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                        runtimeClassName:
                          description: The pods' RuntimeClass. Local runs ignore it.
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        cpuSet:
                          description: The cores that the instances share, such as "0-3,6". Only in local runs on
                            Linux.
                          type: string
                          maxLength: 4096
                          pattern: ^[^\x00]+$
                        competingLoad:
                          description: Best-effort CPU load on each of the pool's nodes or, in local runs, on its
                            cores.
                          type: object
                          properties:
                            workers:
                              description: Busy processes. 0 turns the load off, for sweeps.
                              type: integer
                              maximum: 256
                              minimum: 0
                            utilization:
                              description: The share of the time for which each is busy.
                              type: string
                              pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        simulation:
                          description: The hardware that `cloudletbench simulate` assumes. Live runs ignore it.
                          type: object
                          properties:
                            cores:
                              description: 'Of each machine. It replaces cpuSet and the CPU limit. Without any of
                                them: as calibrated.'
                              type: number
                              maximum: 100000
                              exclusiveMinimum: true
                              minimum: 0
                            speed:
                              description: How many times faster than the calibrated ones the cores or GPUs are.
                              type: number
                              maximum: 1000
                              minimum: 0.001
                            machines:
                              description: 'Over which the instances are spread. The default is one for each instance,
                                but a single one with a cpuSet, or with instances: perUser and neither a CPU limit
                                nor a GPU.'
                              type: integer
                              maximum: 100000
                              minimum: 1
                            device:
                              description: What does the work. A machine has gpu.count GPUs, or one. The default
                                is as calibrated.
                              type: string
                              enum:
                              - cpu
                              - gpu
                            scheduling:
                              description: 'Whether frames wait in turn for a worker, or all share the machine at
                                once. The default is as calibrated, or else queue, and sharing with instances: perUser.'
                              type: string
                              enum:
                              - queue
                              - sharing
                            workers:
                              description: How many frames or batches leave a queue at once. The default is as calibrated,
                                or else one for each core or GPU.
                              type: integer
                              maximum: 100000
                              minimum: 1
                            batching:
                              description: Lets a worker take several frames of a queue.
                              type: object
                              properties:
                                maxSize:
                                  description: The most frames in a batch. 1 turns batching off.
                                  type: integer
                                  maximum: 4096
                                  minimum: 1
                                maxWait:
                                  description: How long a frame may wait for others while the backend is idle. With
                                    0s, a batch is whatever came while the last one was worked on.
                                  type: string
                                  pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                      ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                                extraCost:
                                  description: A batch costs as much as its mean frame, and this share of that for
                                    each further frame. The default is as calibrated, or else 100%.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                        price:
                          description: What an instance costs. A capacity search divides the price of all instances
                            by the users.
                          type: object
                          required:
                          - perHour
                          properties:
                            perHour:
                              description: Of one instance, in any currency. Use the same one throughout.
                              type: number
                              maximum: 1000000000000.0
                              minimum: 0
                        name:
                          description: Names the pool in results, in groups and in sweep paths.
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        accuracy:
                          description: Where the answer is in this pool's replies, in place of the Experiment's
                            accuracy.
                          type: object
                          x-kubernetes-validations:
                          - rule: '(has(self.label) ? 1 : 0) + (has(self.boxes) ? 1 : 0) + (has(self.text) ? 1 :
                              0) + (has(self.number) ? 1 : 0) + (has(self.reported) ? 1 : 0) == 1'
                            message: give exactly one of label, boxes, text, number, reported
                          properties:
                            label:
                              description: The answer is a class, a code or another name. It scores 1 if it is the
                                true one, and else 0.
                              type: object
                              properties:
                                field:
                                  description: Where the label is, such as top[0].name. With [*] the answer is a
                                    set of labels, all of which must be right. The default is the whole reply.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                            boxes:
                              description: The answer is a list of boxes. Its score is their F1.
                              type: object
                              x-kubernetes-validations:
                              - rule: '!has(self.minConfidence) || has(self.confidence)'
                                message: minConfidence needs confidence
                              properties:
                                field:
                                  description: Where the boxes are, such as detections[*].box. A box is a list that
                                    begins with its four numbers, or an object with keys such as xmin or width.
                                    The default is the whole reply.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                format:
                                  description: 'The four numbers: two corners; the top left corner, width and height;
                                    or the centre, width and height.'
                                  type: string
                                  enum:
                                  - xyxy
                                  - xywh
                                  - cxcywh
                                units:
                                  description: Pixels of the frame as it was sent, or fractions of its width and
                                    height.
                                  type: string
                                  enum:
                                  - pixels
                                  - fractions
                                label:
                                  description: Where the boxes' classes are, such as detections[*].name. Without
                                    it, classes are not compared.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                confidence:
                                  description: Where the boxes' confidences are, such as detections[*].score. Without
                                    it, every box counts.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                minConfidence:
                                  description: Boxes below it are left out. The default is 0.5.
                                  type: number
                                iou:
                                  description: The intersection over union from which a box matches a true one.
                                  type: number
                                  maximum: 1
                                  exclusiveMinimum: true
                                  minimum: 0
                            text:
                              description: The answer is text. Its score is 1 less the word error rate, and at least
                                0.
                              type: object
                              properties:
                                field:
                                  description: Where the text is. With [*], as in lines[*].text, the pieces are
                                    joined by spaces. The default is the whole reply.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                normalize:
                                  description: 'With basic, the default, case and the punctuation around words do
                                    not count. english is for speech: it also spells out numbers and contractions,
                                    and drops fillers and what is in brackets.'
                                  type: string
                                  enum:
                                  - basic
                                  - english
                            number:
                              description: The answer is a number. It scores 1 within the tolerance, and else 0.
                              type: object
                              properties:
                                field:
                                  description: Where the number is. The default is the whole reply.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                                tolerance:
                                  description: How far from the true number it may be, in its own unit.
                                  type: number
                                  minimum: 0
                                relativeTolerance:
                                  description: The same, as a share of the true number. The wider of the two tolerances
                                    holds.
                                  type: string
                                  pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                            reported:
                              description: The backend knows the labels, and scores its own answers. A model's confidence
                                is no such score.
                              type: object
                              required:
                              - field
                              properties:
                                field:
                                  description: 'Where a reply says how right it is: a number from 0 to 1, or true
                                    or false.'
                                  type: string
                                  maxLength: 1024
                                  pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                            against:
                              description: 'What is true: the backend''s own unhurried answers to the original frames,
                                or the TraceSet''s labels. The default is reference.'
                              type: string
                              enum:
                              - reference
                              - labels
                            referencePoint:
                              description: The point under sweep.include whose backend gives the reference for all
                                points. The default is the backend as it is written.
                              type: string
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        instances:
                          description: As in the backend.
                          type: string
                          enum:
                          - shared
                          - perUser
                        warmup:
                          description: As in the backend.
                          type: string
                          pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                              ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                    x-kubernetes-validations:
                    - rule: self.map(item, item.name) == oldSelf.map(item, item.name)
                      message: 'cannot change: only suspend and cancel may; create another Experiment'
                  imagePullSecrets:
                    description: Secrets for pulling the backend's image, as in a pod.
                    type: array
                    maxItems: 16
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  warmup:
                    description: How long each instance is sent frames before users start. They are left out of
                      the results.
                    type: string
                    default: 2s
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  restart:
                    description: Whether instances start afresh for each run, or only when their settings change.
                    type: string
                    default: perRun
                    enum:
                    - perRun
                    - onChange
                  startupTimeout:
                    description: How long instances may take to become ready, a node pool's scaling from zero included.
                    type: string
                    default: 600s
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
              shaping:
                description: What shapes the links. auto takes netem where it can work and the model elsewhere;
                  none ignores the links and measures the real network.
                type: string
                default: auto
                enum:
                - auto
                - netem
                - model
                - none
              duration:
                description: Users start the task again until this long after the run's start. Without it, each
                  does the task once. In a capacity search it is the length of every run's steady window. Without
                  it, a full window is as long as the trace, and the search shortens the runs that it can.
                type: string
                pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                    ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
              repetitions:
                description: Runs of each point. In a capacity search, the fewest runs of each number of users.
                type: integer
                default: 1
                maximum: 10000
                minimum: 1
              retries:
                description: How often a run is tried again after a disturbance from outside, such as an eviction.
                type: integer
                default: 2
                maximum: 100
                minimum: 0
              seed:
                description: Decides start times, the links' randomness and the order of runs.
                type: integer
                format: int64
                default: 1
                minimum: 0
              objective:
                description: What counts as good enough, for groups without one of their own. Without any, results
                  are judged by the defaults, and a miss does not change the exit status.
                type: object
                x-kubernetes-validations:
                - rule: '(has(self.profile) ? 1 : 0) + (has(self.flawless) ? 1 : 0) <= 1'
                  message: give at most one of profile, flawless
                - rule: '!has(self.unusable) || has(self.flawless) || has(self.firstToken)'
                  message: unusable needs flawless or firstToken
                properties:
                  profile:
                    description: 'Published bounds for a kind of application. The default is assembly: 600ms and
                      2.7s.'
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
                    description: Beyond this the experience is unusable rather than impaired. The default is the
                      flawless bound.
                    type: string
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  firstToken:
                    description: 'For replies in parts: from the end of the question to the first content, and also
                      how long a reader may be left without text after that. The default is a stated flawless bound,
                      or 1s.'
                    type: string
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  betweenTokens:
                    description: 'For replies in parts: the mean time between the tokens of one reply. The default
                      is no bound.'
                    type: string
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  percentile:
                    description: The percentile of round trips and of waits that must keep the flawless bound. Users
                      weigh the same.
                    type: number
                    default: 95.0
                    maximum: 99.99
                    minimum: 1
                  maxLost:
                    description: The share of sent frames that may be lost.
                    type: string
                    default: 1%
                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  maxRewound:
                    description: The share of steps that may need a rewind.
                    type: string
                    default: 5%
                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  maxGaveUp:
                    description: The share of users who may give up.
                    type: string
                    default: 0%
                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  maxUnserved:
                    description: The share of users whose own service may be bad beyond chance, or who may wait
                      in vain.
                    type: string
                    default: 0%
                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  maxWrong:
                    description: The share of steps that may get positive feedback before they are finished.
                    type: string
                    default: 5%
                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  minAccuracy:
                    description: The least timely accuracy or agreement, in which a late, lost or skipped frame
                      scores 0.
                    type: string
                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  keyFrameTolerance:
                    description: How far before its key frame, in the trace's time, a step may count as finished.
                      The default is 500ms, or half of the step's work if that is less.
                    type: string
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
              accuracy:
                description: 'Where the answer is in a reply of your own backend, and what is true. app: vision
                  needs none.'
                type: object
                x-kubernetes-validations:
                - rule: '(has(self.label) ? 1 : 0) + (has(self.boxes) ? 1 : 0) + (has(self.text) ? 1 : 0) + (has(self.number)
                    ? 1 : 0) + (has(self.reported) ? 1 : 0) == 1'
                  message: give exactly one of label, boxes, text, number, reported
                properties:
                  label:
                    description: The answer is a class, a code or another name. It scores 1 if it is the true one,
                      and else 0.
                    type: object
                    properties:
                      field:
                        description: Where the label is, such as top[0].name. With [*] the answer is a set of labels,
                          all of which must be right. The default is the whole reply.
                        type: string
                        maxLength: 1024
                        pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                  boxes:
                    description: The answer is a list of boxes. Its score is their F1.
                    type: object
                    x-kubernetes-validations:
                    - rule: '!has(self.minConfidence) || has(self.confidence)'
                      message: minConfidence needs confidence
                    properties:
                      field:
                        description: Where the boxes are, such as detections[*].box. A box is a list that begins
                          with its four numbers, or an object with keys such as xmin or width. The default is the
                          whole reply.
                        type: string
                        maxLength: 1024
                        pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                      format:
                        description: 'The four numbers: two corners; the top left corner, width and height; or the
                          centre, width and height.'
                        type: string
                        default: xyxy
                        enum:
                        - xyxy
                        - xywh
                        - cxcywh
                      units:
                        description: Pixels of the frame as it was sent, or fractions of its width and height.
                        type: string
                        default: pixels
                        enum:
                        - pixels
                        - fractions
                      label:
                        description: Where the boxes' classes are, such as detections[*].name. Without it, classes
                          are not compared.
                        type: string
                        maxLength: 1024
                        pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                      confidence:
                        description: Where the boxes' confidences are, such as detections[*].score. Without it,
                          every box counts.
                        type: string
                        maxLength: 1024
                        pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                      minConfidence:
                        description: Boxes below it are left out. The default is 0.5.
                        type: number
                      iou:
                        description: The intersection over union from which a box matches a true one.
                        type: number
                        default: 0.5
                        maximum: 1
                        exclusiveMinimum: true
                        minimum: 0
                  text:
                    description: The answer is text. Its score is 1 less the word error rate, and at least 0.
                    type: object
                    properties:
                      field:
                        description: Where the text is. With [*], as in lines[*].text, the pieces are joined by
                          spaces. The default is the whole reply.
                        type: string
                        maxLength: 1024
                        pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                      normalize:
                        description: 'With basic, the default, case and the punctuation around words do not count.
                          english is for speech: it also spells out numbers and contractions, and drops fillers
                          and what is in brackets.'
                        type: string
                        enum:
                        - basic
                        - english
                  number:
                    description: The answer is a number. It scores 1 within the tolerance, and else 0.
                    type: object
                    properties:
                      field:
                        description: Where the number is. The default is the whole reply.
                        type: string
                        maxLength: 1024
                        pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                      tolerance:
                        description: How far from the true number it may be, in its own unit.
                        type: number
                        default: 0.0
                        minimum: 0
                      relativeTolerance:
                        description: The same, as a share of the true number. The wider of the two tolerances holds.
                        type: string
                        default: 0%
                        pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  reported:
                    description: The backend knows the labels, and scores its own answers. A model's confidence
                      is no such score.
                    type: object
                    required:
                    - field
                    properties:
                      field:
                        description: 'Where a reply says how right it is: a number from 0 to 1, or true or false.'
                        type: string
                        maxLength: 1024
                        pattern: ^([^.\[\]]+|(\[(-?[0-9]+|\*)\]))(\[(-?[0-9]+|\*)\])*(\.[^.\[\]]+(\[(-?[0-9]+|\*)\])*)*$
                  against:
                    description: 'What is true: the backend''s own unhurried answers to the original frames, or
                      the TraceSet''s labels. The default is reference.'
                    type: string
                    enum:
                    - reference
                    - labels
                  referencePoint:
                    description: The point under sweep.include whose backend gives the reference for all points.
                      The default is the backend as it is written.
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
              sweep:
                description: Settings to vary.
                type: object
                properties:
                  axes:
                    description: Every combination of their values is a point.
                    type: array
                    minItems: 1
                    maxItems: 16
                    items:
                      type: object
                      required:
                      - path
                      - values
                      properties:
                        path:
                          description: traceSet, or a field under population. or backend. A list's item is named,
                            as in population.groups.wifi.link.loss, or numbered from 0.
                          type: string
                          maxLength: 512
                          pattern: ^(traceSet|(population|backend)\..+)$
                        values:
                          description: The values to try.
                          type: array
                          minItems: 1
                          maxItems: 1000
                          items:
                            x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                  include:
                    description: Single points besides those.
                    type: array
                    minItems: 1
                    maxItems: 1000
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                    - name
                    items:
                      type: object
                      required:
                      - name
                      - set
                      properties:
                        name:
                          description: Names the point in results.
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        set:
                          description: How the point differs from the manifests as written.
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            required:
                            - path
                            - value
                            properties:
                              path:
                                description: As in an axis.
                                type: string
                                maxLength: 512
                                pattern: ^(traceSet|(population|backend)\..+)$
                              value:
                                description: The field's value at this point.
                                x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-validations:
                    - rule: self.map(item, item.name) == oldSelf.map(item, item.name)
                      message: 'cannot change: only suspend and cancel may; create another Experiment'
              capacity:
                description: Searches for the most users that meet the objective. With a sweep, it does so at every
                  point.
                type: object
                required:
                - maxUsers
                properties:
                  maxUsers:
                    description: The most users to try.
                    type: integer
                    maximum: 100000
                    minimum: 1
                  minUsers:
                    description: The number to start with. Under a sweep, a search starts higher where a similar
                      point served more.
                    type: integer
                    default: 1
                    maximum: 100000
                    minimum: 1
                  maxRuns:
                    description: The budget of each search. When it ends, the search reports the bracket that it
                      has.
                    type: integer
                    default: 40
                    maximum: 10000
                    minimum: 1
                  confidence:
                    description: How sure a supported verdict is.
                    type: string
                    default: 95%
                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
              emulator:
                description: How users are spread over emulator pods or processes.
                type: object
                properties:
                  usersPerShard:
                    description: The most users in one emulator pod or process, which can use one core. By default
                      it follows from the CPU that their frames, protocol and links take.
                    type: integer
                    maximum: 5000
                    minimum: 1
                  resources:
                    description: Requests and limits of each emulator pod. Local runs ignore it.
                    type: object
                    properties:
                      requests:
                        description: What the scheduler reserves.
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                      limits:
                        description: The most that may be used.
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
              suspend:
                description: Lets the current run end and starts no other, until it is unset. Only on a cluster.
                type: boolean
                default: false
              cancel:
                description: Ends the Experiment now, and keeps its results. Only on a cluster.
                type: boolean
                default: false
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
              phase:
                description: The conditions in a word. Complete and Failed are final.
                type: string
                enum:
                - Pending
                - Queued
                - Running
                - Suspended
                - Complete
                - Failed
              reason:
                description: What the Experiment is doing or waiting for, or why it ended.
                type: string
              message:
                description: The same, for people.
                type: string
              references:
                description: What it was accepted with, and runs.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - kind
                - name
                items:
                  type: object
                  required:
                  - kind
                  - name
                  - digest
                  properties:
                    kind:
                      description: TraceSet or UserPopulation.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    digest:
                      description: Of its spec, when the Experiment was accepted.
                      type: string
              revision:
                description: The ControllerRevision that holds copies of them.
                type: string
              startTime:
                description: When the Experiment first left the queue.
                type: string
                format: date-time
              completionTime:
                description: When it ended.
                type: string
                format: date-time
              estimate:
                description: The runs, time, pods, bandwidth and storage that it should take.
                type: string
              shaping:
                description: What shapes the links.
                type: string
                enum:
                - netem
                - model
                - none
              shapingReason:
                description: Why that mode was taken.
                type: string
              runs:
                description: How many runs there were.
                type: object
                properties:
                  completed:
                    description: Runs that count.
                    type: integer
                  planned:
                    description: Runs in all. A capacity search has no fixed number.
                    type: integer
                  disturbed:
                    description: Attempts that were disturbed from outside. They are kept, and do not count.
                    type: integer
              progress:
                description: 'Completed runs out of those planned, such as 3/12. Searches count their options: 17,
                  option 2/8.'
                type: string
              current:
                description: The run in progress.
                type: object
                required:
                - run
                - attempt
                - point
                - users
                - stage
                - since
                properties:
                  run:
                    description: Its number, from 1.
                    type: integer
                  attempt:
                    description: Above 1 after a disturbance.
                    type: integer
                  point:
                    description: The swept settings.
                    type: string
                  users:
                    description: How many users it has.
                    type: integer
                  stage:
                    description: How far it has come.
                    type: string
                    enum:
                    - StartingBackends
                    - StartingEmulators
                    - Measuring
                    - Stopping
                    - Analysing
                  since:
                    description: When the stage began.
                    type: string
                    format: date-time
                  interruption:
                    description: Why the attempt is being stopped.
                    type: object
                    required:
                    - outcome
                    - reason
                    - message
                    properties:
                      outcome:
                        description: A disturbed attempt is tried again. The other two end the Experiment.
                        type: string
                        enum:
                        - disturbed
                        - failed
                        - cancelled
                      reason:
                        description: A stable CamelCase name for the cause.
                        type: string
                      message:
                        description: The cause, for people.
                        type: string
              result:
                description: The headline of the summary. `cloudletbench results get` fetches the rest.
                type: object
                required:
                - answer
                properties:
                  answer:
                    description: The result in a sentence.
                    type: string
                  capacity:
                    description: 'For a capacity search: the most users that met the objective. With a sweep, at
                      the best option.'
                    type: integer
                  failsAt:
                    description: 'For a capacity search: the fewest users that missed it.'
                    type: integer
                  limitingApplication:
                    description: 'For a capacity search with several applications: the one that gave way first.'
                    type: string
                  option:
                    description: 'For a capacity search with a sweep: the best option, which the other figures describe.'
                    type: string
                  pricePerUserHour:
                    description: 'For a capacity search with a price: that of all instances, divided by the capacity.'
                    type: number
                  users:
                    description: 'The users at the point that the next figures describe: the capacity, or else the
                      worst point.'
                    type: integer
                  backgroundUsers:
                    description: Those of groups with a fixed number, who come on top of users and of the capacity.
                    type: integer
                  experience:
                    description: flawless, impaired or unusable. Like the times, it is left out where there are
                      several applications.
                    type: string
                  rttP50Ms:
                    description: The median round trip of feedback-rich frames.
                    type: number
                  rttP95Ms:
                    description: Their 95th percentile.
                    type: number
                  firstTokenP50Ms:
                    description: 'For replies in parts: the median time to the first token.'
                    type: number
                  firstTokenP95Ms:
                    description: Its 95th percentile.
                    type: number
                  betweenTokensP50Ms:
                    description: 'For replies in parts: the median of their mean times between tokens.'
                    type: number
                  betweenTokensP95Ms:
                    description: Its 95th percentile.
                    type: number
                  framesSent:
                    description: Over all points.
                    type: integer
                  framesLost:
                    description: Over all points.
                    type: integer
            description: What the operator has observed.
