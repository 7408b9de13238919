from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool

from benchmarks.peers.eager import Eager

app, model = FastAPI(), Eager()


@app.post("/")
async def classify(request: Request) -> dict[str, int]:
    return (await run_in_threadpool(model.classify, [await request.body()]))[0]
