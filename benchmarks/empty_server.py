"""A Python gRPC server that does nothing: the floor for every latency."""

from concurrent.futures import ThreadPoolExecutor

import grpc

from shortlist.v1.recommender_pb2 import ItemList
from shortlist.v1.recommender_pb2_grpc import RecommenderServicer, add_RecommenderServicer_to_server

_MAX_SECONDS = 3 * 60 * 60


class Empty(RecommenderServicer):
    def Recommend(self, request: object, context: object) -> ItemList:
        return ItemList()


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(4))
    add_RecommenderServicer_to_server(Empty(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"127.0.0.1:{port}", flush=True)
    server.wait_for_termination(_MAX_SECONDS)
