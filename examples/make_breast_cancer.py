"""Write breast_cancer.csv: three models' predictions for biopsies that none was trained on."""

from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

MODELS = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "forest": RandomForestClassifier(n_estimators=500, random_state=0),
    "tree": DecisionTreeClassifier(max_depth=2, random_state=0),
}


def predictions() -> pd.DataFrame:
    features, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    malignant = 1 - benign
    train, test, train_labels, test_labels = train_test_split(
        features, malignant, test_size=0.5, stratify=malignant, random_state=0
    )
    scores = {
        name: model.fit(train, train_labels).predict_proba(test)[:, 1]
        for name, model in MODELS.items()
    }
    return pd.DataFrame({"malignant": test_labels, **scores})


if __name__ == "__main__":
    path = Path(__file__).with_name("breast_cancer.csv")
    predictions().to_csv(path, index=False, float_format="%.10g")
