// The webcam, or a phone's camera.

import { h } from "../dom.js";
import { button } from "./controls.js";

const FAULTS = {
  NotAllowedError: "The browser does not let this page use the camera. Allow it in the site's settings.",
  NotFoundError: "This device has no camera.",
  NotReadableError: "The camera is in use by another program.",
};

/** Browsers give a live camera only to localhost and HTTPS. */
export const hasLiveCamera = () => Boolean(navigator.mediaDevices);

/** Resolves once there is a picture. The camera goes off when `signal` aborts. */
export async function openCamera(signal) {
  const video = h("video", { muted: true, playsInline: true, "aria-label": "Camera" });
  const stop = () => video.srcObject?.getTracks().forEach((track) => track.stop());
  signal.addEventListener("abort", stop);

  async function start(which) {
    stop();
    try {
      video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 1280, height: 960, ...which } });
    } catch (error) {
      throw new Error(FAULTS[error.name] ?? `The camera does not start: ${error.message}`);
    }
    if (signal.aborted) stop();
    signal.throwIfAborted();
    await video.play();
  }

  await start({ facingMode: "environment" });
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter((device) => device.kind === "videoinput");

  function next() {
    const { deviceId } = video.srcObject.getVideoTracks()[0].getSettings();
    const following = cameras[(cameras.findIndex((camera) => camera.deviceId === deviceId) + 1) % cameras.length];
    return start({ deviceId: { exact: following.deviceId } });
  }

  return {
    video,
    switchButton: cameras.length > 1 && button("Switch camera", next, { icon: "flip", kind: "bare" }),

    /** The present frame as a JPEG file, or null while there is none. */
    async shoot(longestSide = 1280) {
      if (!video.videoWidth) return null;
      const scale = Math.min(1, longestSide / Math.max(video.videoWidth, video.videoHeight));
      const canvas = new OffscreenCanvas(Math.round(scale * video.videoWidth), Math.round(scale * video.videoHeight));
      canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
      const blob = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
      return new File([blob], `camera-${new Date().toISOString().replace(/\D/g, "")}.jpg`, { type: blob.type });
    },
  };
}
