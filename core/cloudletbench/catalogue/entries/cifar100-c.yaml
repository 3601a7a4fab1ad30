title: CIFAR-100-C
tasks: [classification]
url: https://zenodo.org/record/3555552
licence: Not checked
citation: >-
  Hendrycks and Dietterich, Benchmarking Neural Network Robustness to Common Corruptions and Perturbations,
  ICLR 2019
layout: CORRUPTION.npy, with five severities stacked, and labels.npy
corrupted: true
severities: 5
domains: [
  gaussian_noise, shot_noise, impulse_noise, defocus_blur, glass_blur, motion_blur, zoom_blur, snow, frost,
  fog, brightness, contrast, [elastic_transform, elastic], pixelate, [jpeg_compression, jpeg],
]
extraDomains: [speckle_noise, gaussian_blur, spatter, saturate]
classesOf: cifar100
