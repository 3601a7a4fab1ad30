title: Baidu people segmentation
tasks: [segmentation]
url: http://www.cbsr.ia.ac.cn/users/ynyu/dataset/
licence: Not checked
citation: >-
  Wu, Huang, Wang and Tan, Early Hierarchical Contexts Learned by Convolutional Networks for Image
  Segmentation, ICPR 2014
layout: images/NAME.jpg and profiles/NAME-profile.jpg
note: Look at a mask, and say with numbering whether its person is black or white.
classesFrom: LINC-BIT/EdgeVisionBench, baidu_person.py
numberings:
  white-person: 0
  black-person: [1, 0]
labels: [background, person]
