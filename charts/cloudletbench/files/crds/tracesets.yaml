# Generated from core/cloudletbench/resources by hack/generate_crds.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tracesets.cloudletbench.dev
spec:
  group: cloudletbench.dev
  scope: Namespaced
  names:
    kind: TraceSet
    listKind: TraceSetList
    singular: traceset
    plural: tracesets
    shortNames:
    - tset
    categories:
    - cloudletbench
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Steps
      type: integer
      jsonPath: .status.steps
    - name: Frames
      type: integer
      jsonPath: .status.frames
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Digest
      type: string
      jsonPath: .status.digest
      priority: 1
    schema:
      openAPIV3Schema:
        description: A camera trace of one person doing a task, cut into steps; image domains; or conversations.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            description: cloudletbench.dev/v1alpha1
            type: string
          kind:
            description: TraceSet
            type: string
          metadata:
            type: object
          spec:
            description: Where the frames or questions come from.
            type: object
            x-kubernetes-validations:
            - rule: '(has(self.recording) ? 1 : 0) + (has(self.rendered) ? 1 : 0) + (has(self.domains) ? 1 : 0)
                + (has(self.conversations) ? 1 : 0) == 1'
              message: give exactly one of recording, rendered, domains, conversations
            properties:
              recording:
                description: 'A recording: EdgeDroid''s step files, a folder of images for each step, a video, or
                  a trace file. For stream users, also one folder of images.'
                type: object
                x-kubernetes-validations:
                - rule: '!has(self.url) || has(self.sha256)'
                  message: url needs sha256
                - rule: '!has(self.sha256) || has(self.url)'
                  message: sha256 needs url
                - rule: '(has(self.path) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.claim) ? 1 : 0) + (has(self.digest)
                    ? 1 : 0) == 1'
                  message: give exactly one of path, url, claim, digest
                - rule: '(has(self.digest) ? 1 : 0) + (has(self.stepEnds) ? 1 : 0) <= 1'
                  message: give at most one of digest, stepEnds
                - rule: '(has(self.digest) ? 1 : 0) + (has(self.firstSteps) ? 1 : 0) <= 1'
                  message: give at most one of digest, firstSteps
                - rule: '(has(self.digest) ? 1 : 0) + (has(self.stepEndFrames) ? 1 : 0) <= 1'
                  message: give at most one of digest, stepEndFrames
                - rule: '(has(self.stepEnds) ? 1 : 0) + (has(self.stepEndFrames) ? 1 : 0) <= 1'
                  message: give at most one of stepEnds, stepEndFrames
                - rule: '(has(self.digest) ? 1 : 0) + (has(self.annotations) ? 1 : 0) <= 1'
                  message: give at most one of digest, annotations
                - rule: '(has(self.digest) ? 1 : 0) + (has(self.firstFrameNumber) ? 1 : 0) <= 1'
                  message: give at most one of digest, firstFrameNumber
                properties:
                  path:
                    description: 'A file or folder, relative to the manifest. A cluster refuses it: use `cloudletbench
                      trace push`.'
                    type: string
                    maxLength: 4096
                    pattern: ^[^\x00]+$
                  url:
                    description: A file, or a zip or tar archive, to download.
                    type: string
                    maxLength: 4096
                    pattern: ^https?://[^\s]+$
                  sha256:
                    description: The checksum of the download.
                    type: string
                    pattern: ^[0-9a-fA-F]{64}$
                  claim:
                    description: A volume claim that holds the data. Only on a cluster.
                    type: object
                    required:
                    - name
                    properties:
                      name:
                        description: A PersistentVolumeClaim in the TraceSet's namespace. It is mounted read-only.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      path:
                        description: Where the data is, from the top of the volume.
                        type: string
                        default: .
                        maxLength: 4096
                        pattern: ^[^\x00]+$
                  digest:
                    description: What `cloudletbench trace push` printed.
                    type: string
                    pattern: ^sha256:[0-9a-f]{64}$
                  fps:
                    description: The rate of replay, in frames a second. No frame is dropped or repeated to reach
                      it. The default is the recording's own rate, or 15 where it has none.
                    type: number
                    maximum: 1000
                    exclusiveMinimum: true
                    minimum: 0
                  stepEnds:
                    description: 'For a video: the time at which each step ends. What follows the last is left out.
                      Users who only stream need no steps.'
                    type: array
                    minItems: 1
                    maxItems: 1000
                    items:
                      type: string
                      pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                          ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  stepEndFrames:
                    description: 'In place of stepEnds: the number of each step''s last frame. The video''s first
                      frame is 1.'
                    type: array
                    minItems: 1
                    maxItems: 1000
                    items:
                      type: integer
                      maximum: 1000000
                      minimum: 1
                  firstSteps:
                    description: Replay only so many of its steps.
                    type: integer
                    maximum: 1000
                    minimum: 1
                  annotations:
                    description: A CSV or COCO file with the frames' labels, relative to the manifest. For a url
                      it is inside the archive, and for a claim beside the recording. The default is one that is
                      named as the recording is, or labels.csv or annotations.json in its folder.
                    type: string
                    maxLength: 4096
                    pattern: ^[^\x00]+$
                  firstFrameNumber:
                    description: Whether the annotations count a video's frames from 0 or from 1. It is needed where
                      they name neither frame 0 nor the last frame.
                    type: integer
                    maximum: 1
                    minimum: 0
              rendered:
                description: A synthetic LEGO task, drawn from a seed. It needs no download.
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
                    description: 'Your own task: the model after each step, as quoted rows from top to bottom. 0
                      is empty, 1 white, 2 green, 3 yellow, 4 red, 5 blue and 6 black.'
                    type: array
                    maxItems: 500
                    items:
                      type: array
                      items:
                        type: string
                  branches:
                    description: Other right ways through `states`. The backend accepts each, and users choose evenly
                      at a fork.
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
                  seed:
                    description: Chooses the viewpoint, the light and the movements.
                    type: integer
                    format: int64
                    default: 1
                    minimum: 0
                  fps:
                    description: Frames a second.
                    type: number
                    default: 15.0
                    maximum: 120
                    minimum: 1
                  stepDuration:
                    description: The mean length of a step.
                    type: string
                    default: 4s
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  mistakes:
                    description: 'How many error branches to draw for each step: a wrong model, and its correction.
                      Users who make mistakes need at least one.'
                    type: integer
                    default: 0
                    maximum: 5
                    minimum: 0
              domains:
                description: 'Labelled data sets: a source that a model is trained on, and the domains that it then
                  meets.'
                type: object
                required:
                - task
                x-kubernetes-validations:
                - rule: '(has(self.targets) ? 1 : 0) + (has(self.pairs) ? 1 : 0) + (has(self.digest) ? 1 : 0) ==
                    1'
                  message: give exactly one of targets, pairs, digest
                - rule: '(has(self.sources) ? 1 : 0) + (has(self.sourceClasses) ? 1 : 0) + (has(self.sourceDataset)
                    ? 1 : 0) + (has(self.pairs) ? 1 : 0) + (has(self.digest) ? 1 : 0) <= 1'
                  message: give at most one of sources, sourceClasses, sourceDataset, pairs, digest
                - rule: '!has(self.digest) || !(has(self.order) || has(self.count) || has(self.period) || has(self.samples)
                    || has(self.testSamples) || has(self.sourceSamples) || has(self.transition) || has(self.overlap)
                    || has(self.concentration) || has(self.imageSize) || has(self.resize) || has(self.clipFrames)
                    || has(self.seed))'
                  message: a digest fixes the whole construction, so give only task, shift and fps with it
                properties:
                  task:
                    description: What the model does.
                    type: string
                    enum:
                    - classification
                    - detection
                    - segmentation
                    - action
                  shift:
                    description: 'How a target''s classes differ from the source''s: not at all, by missing some
                      (`partial`), by having unknown ones (`openSet`), or both (`universal`).'
                    type: string
                    default: closeSet
                    enum:
                    - closeSet
                    - partial
                    - openSet
                    - universal
                  sources:
                    description: What the model is trained on, merged. A pretrained model needs none, and then keeps
                      all its classes.
                    type: array
                    minItems: 1
                    maxItems: 100
                    items:
                      type: object
                      x-kubernetes-validations:
                      - rule: '!has(self.url) || has(self.sha256)'
                        message: url needs sha256
                      - rule: '!has(self.sha256) || has(self.url)'
                        message: sha256 needs url
                      - rule: '(has(self.path) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.claim) ? 1 : 0) +
                          (has(self.synthetic) ? 1 : 0) + (has(self.zoo) ? 1 : 0) <= 1'
                        message: give at most one of path, url, claim, synthetic, zoo
                      - rule: has(self.dataset) || has(self.path) || has(self.url) || has(self.claim) || has(self.synthetic)
                          || has(self.zoo)
                        message: give dataset, or one of path, url, claim, synthetic, zoo
                      - rule: has(self.dataset) || has(self.name)
                        message: give a name, or a dataset
                      - rule: '(has(self.dataset) ? 1 : 0) + (has(self.synthetic) ? 1 : 0) <= 1'
                        message: give at most one of dataset, synthetic
                      - rule: '!has(self.severities) || has(self.dataset)'
                        message: severities needs dataset
                      - rule: '!has(self.numbering) || has(self.dataset)'
                        message: numbering needs dataset
                      - rule: '(has(self.numbering) ? 1 : 0) + (has(self.classNames) ? 1 : 0) <= 1'
                        message: give at most one of numbering, classNames
                      - rule: '(has(self.format) ? 1 : 0) + (has(self.synthetic) ? 1 : 0) + (has(self.zoo) ? 1 :
                          0) <= 1'
                        message: give at most one of format, synthetic, zoo
                      - rule: '(has(self.classNames) ? 1 : 0) + (has(self.synthetic) ? 1 : 0) <= 1'
                        message: give at most one of classNames, synthetic
                      properties:
                        path:
                          description: 'A file or folder, relative to the manifest. A cluster refuses it: use `cloudletbench
                            trace push`.'
                          type: string
                          maxLength: 4096
                          pattern: ^[^\x00]+$
                        url:
                          description: A file, or a zip or tar archive, to download.
                          type: string
                          maxLength: 4096
                          pattern: ^https?://[^\s]+$
                        sha256:
                          description: The checksum of the download.
                          type: string
                          pattern: ^[0-9a-fA-F]{64}$
                        claim:
                          description: A volume claim that holds the data. Only on a cluster.
                          type: object
                          required:
                          - name
                          properties:
                            name:
                              description: A PersistentVolumeClaim in the TraceSet's namespace. It is mounted read-only.
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            path:
                              description: Where the data is, from the top of the volume.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                        name:
                          description: What results call it. The default is the `dataset`.
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        dataset:
                          description: An entry of the catalogue, which knows its classes and domains. Without a
                            place, its files are in the folder of that name under `CLOUDLETBENCH_DATA`, or else
                            under `data` beside the manifest.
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
                        synthetic:
                          description: Scenes or clips that are drawn from a seed. They need no download.
                          type: object
                          properties:
                            look:
                              description: The light and style. Each look is a domain.
                              type: string
                              enum:
                              - day
                              - dusk
                              - night
                              - haze
                              - sketch
                              - clutter
                            images:
                              description: How many images or clips to draw.
                              type: integer
                              maximum: 1000000
                              minimum: 20
                            seed:
                              description: Chooses the scenes.
                              type: integer
                              format: int64
                              minimum: 0
                        zoo:
                          description: One of torchvision's data sets. It needs the `zoo` extra, and reaches a cluster
                            by `trace push`.
                          type: object
                          required:
                          - name
                          properties:
                            name:
                              description: A class of `torchvision.datasets`, such as CIFAR10. Case does not count.
                              type: string
                              maxLength: 63
                              pattern: ^[A-Za-z][A-Za-z0-9_]*$
                            root:
                              description: Where torchvision keeps the files, relative to the manifest. The default
                                is in the cache.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                            parameters:
                              description: 'Further arguments of the class, such as EMNIST''s `split: digits`.'
                              type: object
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                        format:
                          description: The default is detected from the files.
                          type: string
                          enum:
                          - imageFolder
                          - imageList
                          - idx
                          - npy
                          - cifar
                          - stl10
                          - svhn
                          - parquet
                          - metadata
                          - coco
                          - voc
                          - yolo
                          - masks
                          - videoFolder
                        domains:
                          description: Of a set with several domains, those to use. The default is all. A source
                            merges them, and a target becomes one target for each.
                          type: array
                          minItems: 1
                          maxItems: 100
                          items:
                            type: string
                            maxLength: 256
                            pattern: \S
                        severities:
                          description: 'Of a `dataset` such as `imagenet-c`: those to use of each domain, in this
                            order. The default is all.'
                          type: array
                          minItems: 1
                          maxItems: 5
                          items:
                            type: integer
                            maximum: 5
                            minimum: 1
                        split:
                          description: Use only this one of the set's own splits, and divide it as if it were the
                            whole set.
                          type: string
                          enum:
                          - train
                          - validation
                          - test
                        include:
                          description: Use only the files whose name, or path within the set, matches one of these
                            patterns, such as `0001TP_*`.
                          type: array
                          minItems: 1
                          maxItems: 100
                          items:
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                        classNames:
                          description: 'For a set that only numbers its classes: their names, from class 0 on.'
                          type: array
                          minItems: 1
                          maxItems: 30000
                          items:
                            type: string
                            maxLength: 256
                            pattern: \S
                        numbering:
                          description: 'Of a `dataset` whose copies number their classes in several ways: that of
                            these files, such as `from1`. The default is the one that fits.'
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        void:
                          description: Values in masks that are neither learnt from nor scored, besides 255. The
                            default is none, except in CamVid and Cityscapes, whose own are known.
                          type: array
                          maxItems: 256
                          items:
                            type: integer
                            maximum: 65535
                            minimum: 0
                        maskThreshold:
                          description: 'Makes two classes of masks with shades of grey: 1 from this value on, and
                            0 below it. Black and white masks whose only greys are at their edges need none.'
                          type: integer
                          maximum: 65535
                          minimum: 1
                        aliases:
                          description: 'Renames classes, from this set''s name to that of the others: `{automobile:
                            car}`. Classes that get the same name are merged.'
                          type: object
                          maxProperties: 30000
                          additionalProperties:
                            type: string
                            maxLength: 256
                            pattern: \S
                        classes:
                          description: Use only these classes. The default is all.
                          type: array
                          minItems: 1
                          maxItems: 30000
                          items:
                            type: string
                            maxLength: 256
                            pattern: \S
                  sourceClasses:
                    description: 'In place of sources: the classes that a pretrained model knows, for a label shift
                      from them.'
                    type: array
                    minItems: 1
                    maxItems: 30000
                    items:
                      type: string
                      maxLength: 256
                      pattern: \S
                  sourceDataset:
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
                  targets:
                    description: The domains that it then meets.
                    type: array
                    minItems: 1
                    maxItems: 100
                    items:
                      type: object
                      x-kubernetes-validations:
                      - rule: '!has(self.url) || has(self.sha256)'
                        message: url needs sha256
                      - rule: '!has(self.sha256) || has(self.url)'
                        message: sha256 needs url
                      - rule: '(has(self.path) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.claim) ? 1 : 0) +
                          (has(self.synthetic) ? 1 : 0) + (has(self.zoo) ? 1 : 0) <= 1'
                        message: give at most one of path, url, claim, synthetic, zoo
                      - rule: has(self.dataset) || has(self.path) || has(self.url) || has(self.claim) || has(self.synthetic)
                          || has(self.zoo)
                        message: give dataset, or one of path, url, claim, synthetic, zoo
                      - rule: has(self.dataset) || has(self.name)
                        message: give a name, or a dataset
                      - rule: '(has(self.dataset) ? 1 : 0) + (has(self.synthetic) ? 1 : 0) <= 1'
                        message: give at most one of dataset, synthetic
                      - rule: '!has(self.severities) || has(self.dataset)'
                        message: severities needs dataset
                      - rule: '!has(self.numbering) || has(self.dataset)'
                        message: numbering needs dataset
                      - rule: '(has(self.numbering) ? 1 : 0) + (has(self.classNames) ? 1 : 0) <= 1'
                        message: give at most one of numbering, classNames
                      - rule: '(has(self.format) ? 1 : 0) + (has(self.synthetic) ? 1 : 0) + (has(self.zoo) ? 1 :
                          0) <= 1'
                        message: give at most one of format, synthetic, zoo
                      - rule: '(has(self.classNames) ? 1 : 0) + (has(self.synthetic) ? 1 : 0) <= 1'
                        message: give at most one of classNames, synthetic
                      properties:
                        path:
                          description: 'A file or folder, relative to the manifest. A cluster refuses it: use `cloudletbench
                            trace push`.'
                          type: string
                          maxLength: 4096
                          pattern: ^[^\x00]+$
                        url:
                          description: A file, or a zip or tar archive, to download.
                          type: string
                          maxLength: 4096
                          pattern: ^https?://[^\s]+$
                        sha256:
                          description: The checksum of the download.
                          type: string
                          pattern: ^[0-9a-fA-F]{64}$
                        claim:
                          description: A volume claim that holds the data. Only on a cluster.
                          type: object
                          required:
                          - name
                          properties:
                            name:
                              description: A PersistentVolumeClaim in the TraceSet's namespace. It is mounted read-only.
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            path:
                              description: Where the data is, from the top of the volume.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                        name:
                          description: What results call it. The default is the `dataset`.
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        dataset:
                          description: An entry of the catalogue, which knows its classes and domains. Without a
                            place, its files are in the folder of that name under `CLOUDLETBENCH_DATA`, or else
                            under `data` beside the manifest.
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
                        synthetic:
                          description: Scenes or clips that are drawn from a seed. They need no download.
                          type: object
                          properties:
                            look:
                              description: The light and style. Each look is a domain.
                              type: string
                              enum:
                              - day
                              - dusk
                              - night
                              - haze
                              - sketch
                              - clutter
                            images:
                              description: How many images or clips to draw.
                              type: integer
                              maximum: 1000000
                              minimum: 20
                            seed:
                              description: Chooses the scenes.
                              type: integer
                              format: int64
                              minimum: 0
                        zoo:
                          description: One of torchvision's data sets. It needs the `zoo` extra, and reaches a cluster
                            by `trace push`.
                          type: object
                          required:
                          - name
                          properties:
                            name:
                              description: A class of `torchvision.datasets`, such as CIFAR10. Case does not count.
                              type: string
                              maxLength: 63
                              pattern: ^[A-Za-z][A-Za-z0-9_]*$
                            root:
                              description: Where torchvision keeps the files, relative to the manifest. The default
                                is in the cache.
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                            parameters:
                              description: 'Further arguments of the class, such as EMNIST''s `split: digits`.'
                              type: object
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                        format:
                          description: The default is detected from the files.
                          type: string
                          enum:
                          - imageFolder
                          - imageList
                          - idx
                          - npy
                          - cifar
                          - stl10
                          - svhn
                          - parquet
                          - metadata
                          - coco
                          - voc
                          - yolo
                          - masks
                          - videoFolder
                        domains:
                          description: Of a set with several domains, those to use. The default is all. A source
                            merges them, and a target becomes one target for each.
                          type: array
                          minItems: 1
                          maxItems: 100
                          items:
                            type: string
                            maxLength: 256
                            pattern: \S
                        severities:
                          description: 'Of a `dataset` such as `imagenet-c`: those to use of each domain, in this
                            order. The default is all.'
                          type: array
                          minItems: 1
                          maxItems: 5
                          items:
                            type: integer
                            maximum: 5
                            minimum: 1
                        split:
                          description: Use only this one of the set's own splits, and divide it as if it were the
                            whole set.
                          type: string
                          enum:
                          - train
                          - validation
                          - test
                        include:
                          description: Use only the files whose name, or path within the set, matches one of these
                            patterns, such as `0001TP_*`.
                          type: array
                          minItems: 1
                          maxItems: 100
                          items:
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                        classNames:
                          description: 'For a set that only numbers its classes: their names, from class 0 on.'
                          type: array
                          minItems: 1
                          maxItems: 30000
                          items:
                            type: string
                            maxLength: 256
                            pattern: \S
                        numbering:
                          description: 'Of a `dataset` whose copies number their classes in several ways: that of
                            these files, such as `from1`. The default is the one that fits.'
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        void:
                          description: Values in masks that are neither learnt from nor scored, besides 255. The
                            default is none, except in CamVid and Cityscapes, whose own are known.
                          type: array
                          maxItems: 256
                          items:
                            type: integer
                            maximum: 65535
                            minimum: 0
                        maskThreshold:
                          description: 'Makes two classes of masks with shades of grey: 1 from this value on, and
                            0 below it. Black and white masks whose only greys are at their edges need none.'
                          type: integer
                          maximum: 65535
                          minimum: 1
                        aliases:
                          description: 'Renames classes, from this set''s name to that of the others: `{automobile:
                            car}`. Classes that get the same name are merged.'
                          type: object
                          maxProperties: 30000
                          additionalProperties:
                            type: string
                            maxLength: 256
                            pattern: \S
                        classes:
                          description: Use only these classes. The default is all.
                          type: array
                          minItems: 1
                          maxItems: 30000
                          items:
                            type: string
                            maxLength: 256
                            pattern: \S
                        corruption:
                          description: A feature shift, applied after the images are brought to size.
                          type: object
                          required:
                          - name
                          properties:
                            name:
                              description: What happens to the images.
                              type: string
                              enum:
                              - gaussianNoise
                              - shotNoise
                              - impulseNoise
                              - speckleNoise
                              - gaussianBlur
                              - defocusBlur
                              - glassBlur
                              - motionBlur
                              - zoomBlur
                              - snow
                              - frost
                              - fog
                              - spatter
                              - brightness
                              - contrast
                              - saturate
                              - elastic
                              - pixelate
                              - jpeg
                            severity:
                              description: From 1 to 5.
                              type: integer
                              maximum: 5
                              minimum: 1
                            onset:
                              description: '`gradual` arrives as a domain for each severity, from 1 up.'
                              type: string
                              enum:
                              - abrupt
                              - gradual
                            fades:
                              description: Whether it leaves as a domain for each severity, down to 1.
                              type: boolean
                        stream:
                          description: The order of the domain's images, online. `dirichlet` gives runs of one class,
                            by the domains' `concentration`. `stored` keeps the order of the files.
                          type: string
                          enum:
                          - shuffled
                          - byClass
                          - dirichlet
                          - stored
                  pairs:
                    description: Draws sources and targets at random, among data sets whose labels overlap.
                    type: object
                    required:
                    - among
                    properties:
                      among:
                        description: The data sets to draw from. Each domain of a set counts as one. One with a
                          corruption is never a source.
                        type: array
                        minItems: 1
                        maxItems: 100
                        items:
                          type: object
                          x-kubernetes-validations:
                          - rule: '!has(self.url) || has(self.sha256)'
                            message: url needs sha256
                          - rule: '!has(self.sha256) || has(self.url)'
                            message: sha256 needs url
                          - rule: '(has(self.path) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.claim) ? 1 : 0)
                              + (has(self.synthetic) ? 1 : 0) + (has(self.zoo) ? 1 : 0) <= 1'
                            message: give at most one of path, url, claim, synthetic, zoo
                          - rule: has(self.dataset) || has(self.path) || has(self.url) || has(self.claim) || has(self.synthetic)
                              || has(self.zoo)
                            message: give dataset, or one of path, url, claim, synthetic, zoo
                          - rule: has(self.dataset) || has(self.name)
                            message: give a name, or a dataset
                          - rule: '(has(self.dataset) ? 1 : 0) + (has(self.synthetic) ? 1 : 0) <= 1'
                            message: give at most one of dataset, synthetic
                          - rule: '!has(self.severities) || has(self.dataset)'
                            message: severities needs dataset
                          - rule: '!has(self.numbering) || has(self.dataset)'
                            message: numbering needs dataset
                          - rule: '(has(self.numbering) ? 1 : 0) + (has(self.classNames) ? 1 : 0) <= 1'
                            message: give at most one of numbering, classNames
                          - rule: '(has(self.format) ? 1 : 0) + (has(self.synthetic) ? 1 : 0) + (has(self.zoo) ?
                              1 : 0) <= 1'
                            message: give at most one of format, synthetic, zoo
                          - rule: '(has(self.classNames) ? 1 : 0) + (has(self.synthetic) ? 1 : 0) <= 1'
                            message: give at most one of classNames, synthetic
                          properties:
                            path:
                              description: 'A file or folder, relative to the manifest. A cluster refuses it: use
                                `cloudletbench trace push`.'
                              type: string
                              maxLength: 4096
                              pattern: ^[^\x00]+$
                            url:
                              description: A file, or a zip or tar archive, to download.
                              type: string
                              maxLength: 4096
                              pattern: ^https?://[^\s]+$
                            sha256:
                              description: The checksum of the download.
                              type: string
                              pattern: ^[0-9a-fA-F]{64}$
                            claim:
                              description: A volume claim that holds the data. Only on a cluster.
                              type: object
                              required:
                              - name
                              properties:
                                name:
                                  description: A PersistentVolumeClaim in the TraceSet's namespace. It is mounted
                                    read-only.
                                  type: string
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                path:
                                  description: Where the data is, from the top of the volume.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                            name:
                              description: What results call it. The default is the `dataset`.
                              type: string
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            dataset:
                              description: An entry of the catalogue, which knows its classes and domains. Without
                                a place, its files are in the folder of that name under `CLOUDLETBENCH_DATA`, or
                                else under `data` beside the manifest.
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
                            synthetic:
                              description: Scenes or clips that are drawn from a seed. They need no download.
                              type: object
                              properties:
                                look:
                                  description: The light and style. Each look is a domain.
                                  type: string
                                  enum:
                                  - day
                                  - dusk
                                  - night
                                  - haze
                                  - sketch
                                  - clutter
                                images:
                                  description: How many images or clips to draw.
                                  type: integer
                                  maximum: 1000000
                                  minimum: 20
                                seed:
                                  description: Chooses the scenes.
                                  type: integer
                                  format: int64
                                  minimum: 0
                            zoo:
                              description: One of torchvision's data sets. It needs the `zoo` extra, and reaches
                                a cluster by `trace push`.
                              type: object
                              required:
                              - name
                              properties:
                                name:
                                  description: A class of `torchvision.datasets`, such as CIFAR10. Case does not
                                    count.
                                  type: string
                                  maxLength: 63
                                  pattern: ^[A-Za-z][A-Za-z0-9_]*$
                                root:
                                  description: Where torchvision keeps the files, relative to the manifest. The
                                    default is in the cache.
                                  type: string
                                  maxLength: 4096
                                  pattern: ^[^\x00]+$
                                parameters:
                                  description: 'Further arguments of the class, such as EMNIST''s `split: digits`.'
                                  type: object
                                  additionalProperties:
                                    x-kubernetes-preserve-unknown-fields: true
                            format:
                              description: The default is detected from the files.
                              type: string
                              enum:
                              - imageFolder
                              - imageList
                              - idx
                              - npy
                              - cifar
                              - stl10
                              - svhn
                              - parquet
                              - metadata
                              - coco
                              - voc
                              - yolo
                              - masks
                              - videoFolder
                            domains:
                              description: Of a set with several domains, those to use. The default is all. A source
                                merges them, and a target becomes one target for each.
                              type: array
                              minItems: 1
                              maxItems: 100
                              items:
                                type: string
                                maxLength: 256
                                pattern: \S
                            severities:
                              description: 'Of a `dataset` such as `imagenet-c`: those to use of each domain, in
                                this order. The default is all.'
                              type: array
                              minItems: 1
                              maxItems: 5
                              items:
                                type: integer
                                maximum: 5
                                minimum: 1
                            split:
                              description: Use only this one of the set's own splits, and divide it as if it were
                                the whole set.
                              type: string
                              enum:
                              - train
                              - validation
                              - test
                            include:
                              description: Use only the files whose name, or path within the set, matches one of
                                these patterns, such as `0001TP_*`.
                              type: array
                              minItems: 1
                              maxItems: 100
                              items:
                                type: string
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                            classNames:
                              description: 'For a set that only numbers its classes: their names, from class 0 on.'
                              type: array
                              minItems: 1
                              maxItems: 30000
                              items:
                                type: string
                                maxLength: 256
                                pattern: \S
                            numbering:
                              description: 'Of a `dataset` whose copies number their classes in several ways: that
                                of these files, such as `from1`. The default is the one that fits.'
                              type: string
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            void:
                              description: Values in masks that are neither learnt from nor scored, besides 255.
                                The default is none, except in CamVid and Cityscapes, whose own are known.
                              type: array
                              maxItems: 256
                              items:
                                type: integer
                                maximum: 65535
                                minimum: 0
                            maskThreshold:
                              description: 'Makes two classes of masks with shades of grey: 1 from this value on,
                                and 0 below it. Black and white masks whose only greys are at their edges need none.'
                              type: integer
                              maximum: 65535
                              minimum: 1
                            aliases:
                              description: 'Renames classes, from this set''s name to that of the others: `{automobile:
                                car}`. Classes that get the same name are merged.'
                              type: object
                              maxProperties: 30000
                              additionalProperties:
                                type: string
                                maxLength: 256
                                pattern: \S
                            classes:
                              description: Use only these classes. The default is all.
                              type: array
                              minItems: 1
                              maxItems: 30000
                              items:
                                type: string
                                maxLength: 256
                                pattern: \S
                            corruption:
                              description: A feature shift, applied after the images are brought to size.
                              type: object
                              required:
                              - name
                              properties:
                                name:
                                  description: What happens to the images.
                                  type: string
                                  enum:
                                  - gaussianNoise
                                  - shotNoise
                                  - impulseNoise
                                  - speckleNoise
                                  - gaussianBlur
                                  - defocusBlur
                                  - glassBlur
                                  - motionBlur
                                  - zoomBlur
                                  - snow
                                  - frost
                                  - fog
                                  - spatter
                                  - brightness
                                  - contrast
                                  - saturate
                                  - elastic
                                  - pixelate
                                  - jpeg
                                severity:
                                  description: From 1 to 5.
                                  type: integer
                                  maximum: 5
                                  minimum: 1
                                onset:
                                  description: '`gradual` arrives as a domain for each severity, from 1 up.'
                                  type: string
                                  enum:
                                  - abrupt
                                  - gradual
                                fades:
                                  description: Whether it leaves as a domain for each severity, down to 1.
                                  type: boolean
                            stream:
                              description: The order of the domain's images, online. `dirichlet` gives runs of one
                                class, by the domains' `concentration`. `stored` keeps the order of the files.
                              type: string
                              enum:
                              - shuffled
                              - byClass
                              - dirichlet
                              - stored
                      count:
                        description: How many pairs to draw. Their sources are merged, and their targets differ.
                        type: integer
                        default: 1
                        maximum: 100
                        minimum: 1
                      minShared:
                        description: How many classes a source and its target must have in common.
                        type: integer
                        default: 2
                        minimum: 1
                  digest:
                    description: What `cloudletbench trace push` printed.
                    type: string
                    pattern: ^sha256:[0-9a-f]{64}$
                  order:
                    description: How the targets arrive. `random` shuffles each round of them. The default is `listed`.
                    type: string
                    enum:
                    - listed
                    - random
                  count:
                    description: 'How many times a target arrives, in all: at least once for each, which is the
                      default.'
                    type: integer
                    maximum: 1000
                    minimum: 1
                  transition:
                    description: 'Online: how one domain gives way to the next. Under `gradual` the next one''s
                      share of the images rises steadily. `mixed` interleaves them all from the start. The default
                      is `abrupt`.'
                    type: string
                    enum:
                    - abrupt
                    - gradual
                    - mixed
                  overlap:
                    description: How long a gradual transition lasts, as a share of a domain. The default is 100%.
                    type: string
                    pattern: ^([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[   ]?(%|percent)$
                  concentration:
                    description: 'The parameter of `stream: dirichlet`. The lower, the longer the runs of a class.
                      The default is 0.1.'
                    type: number
                    maximum: 10000
                    minimum: 0.0001
                  period:
                    description: How long each domain lasts, which bounds the time to adapt. The default is no bound.
                    type: string
                    pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                        ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                  samples:
                    description: How many unlabelled images each domain gives to adapt on, online too. The default
                      is all of them.
                    type: integer
                    minimum: 1
                  testSamples:
                    description: The most images that a domain is scored on, online too. The default is no bound.
                    type: integer
                    minimum: 1
                  sourceSamples:
                    description: The most images of the merged source to train on. It also bounds those to validate
                      on.
                    type: integer
                    minimum: 2
                  imageSize:
                    description: Every image is stretched to it. The default is the size of the first source's first
                      image, reduced to at most 224 pixels a side for classification, 320 for detection and segmentation,
                      and 112 for action.
                    type: object
                    required:
                    - width
                    - height
                    properties:
                      width:
                        description: In pixels.
                        type: integer
                        maximum: 4096
                        minimum: 8
                      height:
                        description: In pixels.
                        type: integer
                        maximum: 4096
                        minimum: 8
                  resize:
                    description: '`model` keeps each image''s own size, so that a pretrained model resizes and crops
                      it as its authors do. That is the default for classification and detection where there are
                      no sources and no imageSize.'
                    type: string
                    enum:
                    - stretch
                    - model
                  clipFrames:
                    description: 'For action: how many frames are taken, evenly, from each video. The default is
                      8.'
                    type: integer
                    maximum: 64
                    minimum: 2
                  seed:
                    description: Chooses the pairs, splits, samples, order and noise. The default is 1.
                    type: integer
                    format: int64
                    minimum: 0
                  fps:
                    description: 'When served: the images that each user sends in a second. The default is 15.'
                    type: number
                    maximum: 1000
                    exclusiveMinimum: true
                    minimum: 0
              conversations:
                description: 'What users ask an assistant: JSONL in OpenAI''s or ShareGPT''s form, or synthetic
                  questions.'
                type: object
                x-kubernetes-validations:
                - rule: '!has(self.url) || has(self.sha256)'
                  message: url needs sha256
                - rule: '!has(self.sha256) || has(self.url)'
                  message: sha256 needs url
                - rule: '(has(self.path) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.claim) ? 1 : 0) + (has(self.digest)
                    ? 1 : 0) + (has(self.synthetic) ? 1 : 0) == 1'
                  message: give exactly one of path, url, claim, digest, synthetic
                - rule: '(has(self.digest) ? 1 : 0) + (has(self.systemPrompt) ? 1 : 0) <= 1'
                  message: give at most one of digest, systemPrompt
                - rule: '(has(self.digest) ? 1 : 0) + (has(self.camera) ? 1 : 0) <= 1'
                  message: give at most one of digest, camera
                - rule: '(has(self.digest) ? 1 : 0) + (has(self.first) ? 1 : 0) <= 1'
                  message: give at most one of digest, first
                - rule: '(has(self.synthetic) ? 1 : 0) + (has(self.first) ? 1 : 0) <= 1'
                  message: give at most one of synthetic, first
                properties:
                  path:
                    description: 'A file or folder, relative to the manifest. A cluster refuses it: use `cloudletbench
                      trace push`.'
                    type: string
                    maxLength: 4096
                    pattern: ^[^\x00]+$
                  url:
                    description: A file, or a zip or tar archive, to download.
                    type: string
                    maxLength: 4096
                    pattern: ^https?://[^\s]+$
                  sha256:
                    description: The checksum of the download.
                    type: string
                    pattern: ^[0-9a-fA-F]{64}$
                  claim:
                    description: A volume claim that holds the data. Only on a cluster.
                    type: object
                    required:
                    - name
                    properties:
                      name:
                        description: A PersistentVolumeClaim in the TraceSet's namespace. It is mounted read-only.
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      path:
                        description: Where the data is, from the top of the volume.
                        type: string
                        default: .
                        maxLength: 4096
                        pattern: ^[^\x00]+$
                  digest:
                    description: What `cloudletbench trace push` printed.
                    type: string
                    pattern: ^sha256:[0-9a-f]{64}$
                  synthetic:
                    description: Made-up conversations of given lengths. They need no download.
                    type: object
                    properties:
                      count:
                        description: How many conversations.
                        type: integer
                        default: 400
                        maximum: 1000000
                        minimum: 1
                      turns:
                        description: How many questions each has.
                        type: integer
                        default: 3
                        maximum: 1000
                        minimum: 1
                      questionTokens:
                        description: The mean length of a question.
                        type: integer
                        default: 50
                        maximum: 1000000
                        minimum: 3
                      questionSpread:
                        description: The standard deviation of questionTokens.
                        type: integer
                        default: 0
                        maximum: 1000000
                        minimum: 0
                      replyTokens:
                        description: The mean length that a reply is asked to have.
                        type: integer
                        default: 100
                        maximum: 1000000
                        minimum: 1
                      replySpread:
                        description: The standard deviation of replyTokens.
                        type: integer
                        default: 0
                        maximum: 1000000
                        minimum: 0
                      systemPromptTokens:
                        description: The length of a system prompt that all share.
                        type: integer
                        default: 0
                        maximum: 1000000
                        minimum: 0
                      seed:
                        description: Chooses the words and the lengths.
                        type: integer
                        format: int64
                        default: 1
                        minimum: 0
                  first:
                    description: Read only so many of the file's conversations.
                    type: integer
                    maximum: 1000000
                    minimum: 1
                  systemPrompt:
                    description: A system prompt that all conversations share.
                    type: string
                    minLength: 1
                    maxLength: 100000
                  camera:
                    description: Each question then carries this camera's current frame.
                    type: object
                    x-kubernetes-validations:
                    - rule: '(has(self.recording) ? 1 : 0) + (has(self.rendered) ? 1 : 0) == 1'
                      message: give exactly one of recording, rendered
                    properties:
                      recording:
                        description: A recording, as in a TraceSet of its own. A video needs no step ends.
                        type: object
                        x-kubernetes-validations:
                        - rule: '!has(self.url) || has(self.sha256)'
                          message: url needs sha256
                        - rule: '!has(self.sha256) || has(self.url)'
                          message: sha256 needs url
                        - rule: '(has(self.path) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.claim) ? 1 : 0)
                            + (has(self.digest) ? 1 : 0) == 1'
                          message: give exactly one of path, url, claim, digest
                        - rule: '(has(self.digest) ? 1 : 0) + (has(self.stepEnds) ? 1 : 0) <= 1'
                          message: give at most one of digest, stepEnds
                        - rule: '(has(self.digest) ? 1 : 0) + (has(self.firstSteps) ? 1 : 0) <= 1'
                          message: give at most one of digest, firstSteps
                        - rule: '(has(self.digest) ? 1 : 0) + (has(self.stepEndFrames) ? 1 : 0) <= 1'
                          message: give at most one of digest, stepEndFrames
                        - rule: '(has(self.stepEnds) ? 1 : 0) + (has(self.stepEndFrames) ? 1 : 0) <= 1'
                          message: give at most one of stepEnds, stepEndFrames
                        - rule: '(has(self.digest) ? 1 : 0) + (has(self.annotations) ? 1 : 0) <= 1'
                          message: give at most one of digest, annotations
                        - rule: '(has(self.digest) ? 1 : 0) + (has(self.firstFrameNumber) ? 1 : 0) <= 1'
                          message: give at most one of digest, firstFrameNumber
                        properties:
                          path:
                            description: 'A file or folder, relative to the manifest. A cluster refuses it: use
                              `cloudletbench trace push`.'
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                          url:
                            description: A file, or a zip or tar archive, to download.
                            type: string
                            maxLength: 4096
                            pattern: ^https?://[^\s]+$
                          sha256:
                            description: The checksum of the download.
                            type: string
                            pattern: ^[0-9a-fA-F]{64}$
                          claim:
                            description: A volume claim that holds the data. Only on a cluster.
                            type: object
                            required:
                            - name
                            properties:
                              name:
                                description: A PersistentVolumeClaim in the TraceSet's namespace. It is mounted
                                  read-only.
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              path:
                                description: Where the data is, from the top of the volume.
                                type: string
                                default: .
                                maxLength: 4096
                                pattern: ^[^\x00]+$
                          digest:
                            description: What `cloudletbench trace push` printed.
                            type: string
                            pattern: ^sha256:[0-9a-f]{64}$
                          fps:
                            description: The rate of replay, in frames a second. No frame is dropped or repeated
                              to reach it. The default is the recording's own rate, or 15 where it has none.
                            type: number
                            maximum: 1000
                            exclusiveMinimum: true
                            minimum: 0
                          stepEnds:
                            description: 'For a video: the time at which each step ends. What follows the last is
                              left out. Users who only stream need no steps.'
                            type: array
                            minItems: 1
                            maxItems: 1000
                            items:
                              type: string
                              pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                  ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                          stepEndFrames:
                            description: 'In place of stepEnds: the number of each step''s last frame. The video''s
                              first frame is 1.'
                            type: array
                            minItems: 1
                            maxItems: 1000
                            items:
                              type: integer
                              maximum: 1000000
                              minimum: 1
                          firstSteps:
                            description: Replay only so many of its steps.
                            type: integer
                            maximum: 1000
                            minimum: 1
                          annotations:
                            description: A CSV or COCO file with the frames' labels, relative to the manifest. For
                              a url it is inside the archive, and for a claim beside the recording. The default
                              is one that is named as the recording is, or labels.csv or annotations.json in its
                              folder.
                            type: string
                            maxLength: 4096
                            pattern: ^[^\x00]+$
                          firstFrameNumber:
                            description: Whether the annotations count a video's frames from 0 or from 1. It is
                              needed where they name neither frame 0 nor the last frame.
                            type: integer
                            maximum: 1
                            minimum: 0
                      rendered:
                        description: A synthetic LEGO task.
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
                                  description: The state of the task, from 1, that it then builds. Without it, its
                                    last state ends the task.
                                  type: integer
                                  minimum: 1
                          seed:
                            description: Chooses the viewpoint, the light and the movements.
                            type: integer
                            format: int64
                            default: 1
                            minimum: 0
                          fps:
                            description: Frames a second.
                            type: number
                            default: 15.0
                            maximum: 120
                            minimum: 1
                          stepDuration:
                            description: The mean length of a step.
                            type: string
                            default: 4s
                            pattern: ^([0-9]{1,4} ?(h|hrs?|hours?) ?)?([0-9]{1,4} ?(m|mins?|minutes?) ?)?([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})[
                                ]?([uµμ]s(?:ecs?)?|ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)$
                          mistakes:
                            description: 'How many error branches to draw for each step: a wrong model, and its
                              correction. Users who make mistakes need at least one.'
                            type: integer
                            default: 0
                            maximum: 5
                            minimum: 0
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
              digest:
                description: Identifies the frames and the step boundaries.
                type: string
              steps:
                description: How many steps the task has.
                type: integer
              frames:
                description: How many frames the trace has.
                type: integer
              fps:
                description: The rate of replay.
                type: number
              sizeBytes:
                description: The size of the frames.
                type: integer
              synthetic:
                description: Whether the frames were rendered.
                type: boolean
              mistakes:
                description: How many error branches it has.
                type: integer
              branches:
                description: How many other ways there are through the task.
                type: integer
              uncut:
                description: Whether it has no steps of its own, so that only stream users can play it.
                type: boolean
              inPlace:
                description: Whether emulators read the trace from its claim, since it is too large to copy.
                type: boolean
              domains:
                description: What came of evolving domains. Each is a step, whose frames are its stream.
                type: object
                required:
                - task
                - shift
                - classes
                - width
                - height
                - sources
                - arrivals
                properties:
                  concentration:
                    description: The parameter of a stream in the order `dirichlet`.
                    type: number
                  transition:
                    description: How the domains are interleaved, if they are.
                    type: string
                    enum:
                    - abrupt
                    - gradual
                    - mixed
                  overlap:
                    description: The share of a domain for which a gradual transition lasts.
                    type: number
                  task:
                    description: What the model does.
                    type: string
                    enum:
                    - classification
                    - detection
                    - segmentation
                    - action
                  shift:
                    description: How a target's classes differ from the source's.
                    type: string
                    enum:
                    - closeSet
                    - partial
                    - openSet
                    - universal
                  classes:
                    description: How many the source model knows or, without a source, how many the targets have.
                    type: integer
                  width:
                    description: Of every image, or of a typical one where they keep their sizes.
                    type: integer
                  height:
                    description: Of every image, or of a typical one where they keep their sizes.
                    type: integer
                  ownSizes:
                    description: Whether the images keep their sizes, for the model to resize.
                    type: boolean
                  clipFrames:
                    description: How many frames a clip has.
                    type: integer
                  period:
                    description: Seconds for which each domain lasts.
                    type: number
                  sources:
                    description: The data sets that were merged. A pretrained model needs none.
                    type: array
                    items:
                      type: string
                  targetsOnly:
                    description: Whether the source's classes are not named either, so that the model keeps all
                      of its own.
                    type: boolean
                  arrivals:
                    description: Each domain's name, in order.
                    type: array
                    items:
                      type: string
                  inPlace:
                    description: Whether the images are too large to copy, so that the model reads them from their
                      folders or claim.
                    type: boolean
                  corruptionDefinitions:
                    description: The benchmarks whose corruptions the images have, such as ImageNet-C. Version 0.1
                      did not say.
                    type: array
                    items:
                      type: string
                  streamOrders:
                    description: The order of each domain's stream. Version 0.1 streamed only the test images, in
                      one order.
                    type: array
                    items:
                      type: string
                      enum:
                      - shuffled
                      - byClass
                      - dirichlet
                      - stored
              labels:
                description: What its frames are labelled with, for `accuracy`.
                type: object
                required:
                - kinds
                - frames
                properties:
                  kinds:
                    description: The kinds of answer that can be scored against them. Where there is none, the notes
                      say why.
                    type: array
                    items:
                      type: string
                      enum:
                      - label
                      - boxes
                      - text
                      - number
                  frames:
                    description: How many frames are labelled.
                    type: integer
                  notANumber:
                    description: A label that keeps them from serving as numbers.
                    type: string
                  notes:
                    description: What was read, assumed and left out.
                    type: array
                    items:
                      type: string
              conversations:
                description: What came of conversations. Steps is then the most turns of one, and frames is all
                  turns.
                type: object
                required:
                - count
                properties:
                  count:
                    description: How many conversations.
                    type: integer
                  replyWords:
                    description: The mean length of the recorded replies, or of the synthetic ones at 0.75 words
                      a token.
                    type: number
                  speechSeconds:
                    description: The mean over all turns.
                    type: number
                  speechTurns:
                    description: How many questions carry audio.
                    type: integer
                  imageTurns:
                    description: How many carry images of their own, beside the camera's.
                    type: integer
                  onlySpeech:
                    description: Whether every question is one audio file and nothing else.
                    type: boolean
                  cameraFrames:
                    description: How many frames the camera has.
                    type: integer
                  cameraFrameBytes:
                    description: Their mean size.
                    type: integer
                  notes:
                    description: What was assumed and left out.
                    type: array
                    items:
                      type: string
            description: What the operator has observed.
