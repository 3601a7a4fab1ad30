title: Tiny ImageNet-C
tasks: [classification]
url: https://zenodo.org/record/2536630
licence: Not checked
citation: >-
  Hendrycks and Dietterich, Benchmarking Neural Network Robustness to Common Corruptions and Perturbations,
  ICLR 2019
layout: CORRUPTION/SEVERITY/WORDNET_ID/*.JPEG
corrupted: true
severities: 5
domains: [
  gaussian_noise, shot_noise, impulse_noise, defocus_blur, glass_blur, motion_blur, zoom_blur, snow, frost,
  fog, brightness, contrast, [elastic_transform, elastic], pixelate, [jpeg_compression, jpeg],
]
classesOf: tiny-imagenet
