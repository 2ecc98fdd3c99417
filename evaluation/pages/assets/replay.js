const reel = await openReel(DATA.reel);
viewGame(document.getElementById("viewer"), reel, 0, reel.length, DATA.fps);
