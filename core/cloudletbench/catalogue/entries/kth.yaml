title: KTH actions
tasks: [action]
url: https://www.csc.kth.se/cvap/actions/
licence: Not checked
citation: 'Schuldt, Laptev and Caputo, Recognizing Human Actions: A Local SVM Approach, ICPR 2004'
layout: CLASS/*.avi
classesFrom: Several loaders on GitHub, which agree
numberings: {}
labels: [boxing, [clapping, handclapping], [waving, handwaving], jogging, running, walking]
