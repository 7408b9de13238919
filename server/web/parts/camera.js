// The webcam, or a phone's camera.

import { h } from "../dom.js";
import { button } from "./controls.js";
import { complain } from "./notices.js";

const FAULTS = {
  NotAllowedError: "The browser does not let this page use the camera. Allow it in the site's settings.",
  NotFoundError: "This device has no camera.",
  NotReadableError: "The camera is in use by another program.",
};

/** Browsers give a live camera only to localhost and HTTPS. */
export const hasLiveCamera = () => Boolean(navigator.mediaDevices);

/**
 * Resolves once there is a picture. The camera goes off when `signal` aborts.
 * If it goes off by itself, that is said and `onLost` is called.
 */
export async function openCamera(signal, onLost) {
  const video = h("video", { autoplay: true, muted: true, playsInline: true, "aria-label": "Camera" });
  const track = () => video.srcObject?.getVideoTracks()[0];
  signal.addEventListener("abort", stop);

  function stop() {
    track()?.stop();
    video.srcObject = null;
  }

  function lose(error = new Error("The camera has stopped. It may have been unplugged, or taken by another program.")) {
    stop();
    if (signal.aborted) return;
    complain(error);
    onLost();
  }

  async function start(which) {
    stop();
    try {
      video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 1280, height: 960, ...which } });
    } catch (error) {
      throw new Error(FAULTS[error.name] ?? `The camera does not start: ${error.message}`);
    }
    if (signal.aborted) stop();
    signal.throwIfAborted();
    track().onended = () => lose();
    await video.play();
  }

  await start({ facingMode: "environment" });
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter((device) => device.kind === "videoinput");

  function next() {
    const { deviceId } = track().getSettings();
    const following = cameras[(cameras.findIndex((camera) => camera.deviceId === deviceId) + 1) % cameras.length];
    return start({ deviceId: { exact: following.deviceId } }).catch(lose);
  }

  return {
    video,
    switchButton: cameras.length > 1 && button("Switch camera", next, { icon: "flip", kind: "bare", anytime: true }),

    /** The present frame as a JPEG file, or null while there is none. */
    async shoot(longestSide = 1280) {
      if (track()?.readyState === "ended") lose();
      // A muted track, as during a phone call, leaves its last frame standing.
      if (!track() || track().muted || !video.videoWidth) return null;
      const scale = Math.min(1, longestSide / Math.max(video.videoWidth, video.videoHeight));
      const canvas = new OffscreenCanvas(Math.round(scale * video.videoWidth), Math.round(scale * video.videoHeight));
      canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
      const blob = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
      return new File([blob], `camera-${new Date().toISOString().replace(/\D/g, "")}.jpg`, { type: blob.type });
    },
  };
}
