"""What one would write around sentence-transformers. It runs in the peers' environment."""

from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks import contenders, data

app, predict = FastAPI(), contenders.logistic(data.episode("banking77", 1, 0)[0], None)


class Question(BaseModel):
    text: str


@app.post("/classify")
def classify(question: Question):
    return {"label": str(predict([question.text])[0])}


@app.get("/health")
def health():
    return {}
