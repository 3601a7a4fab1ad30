from pathlib import Path

from locust import FastHttpUser, task

FRAME = Path("frame.bin").read_bytes()


class Camera(FastHttpUser):
    @task
    def send_frame(self):
        self.client.post("/", data=FRAME)
