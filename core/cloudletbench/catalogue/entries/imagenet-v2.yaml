title: ImageNetV2
tasks: [classification]
url: https://huggingface.co/datasets/vaishaal/ImageNetV2
licence: Not checked
citation: Recht, Roelofs, Schmidt and Shankar, Do ImageNet Classifiers Generalize to ImageNet?, ICML 2019
layout: NUMBER/*.jpeg, from 0
note: Papers mostly use its matched-frequency archive.
classesOf: imagenet
