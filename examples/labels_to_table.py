# From a labels file to a table of results: python labels_to_table.py labels.csv new-photos/
import sys

import pandas as pd

from newkind import Classifier

classifier = Classifier()
classifier.teach_dataset(sys.argv[1])
print(pd.DataFrame(classifier.classify_many(sys.argv[2], top_k=1).rows()).to_string(index=False))
