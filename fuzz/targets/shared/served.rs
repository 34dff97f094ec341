//! A server's work, on a new store.

use sprag_live::Mode;
use sprag_model::Packed;
use sprag_serve::LocalService;
use sprag_store::Store;

/// Whatever `work` has the service record can be filed, read again and written out as an episode.
pub fn with_service(work: impl FnOnce(&LocalService)) {
    let folder = tempfile::tempdir().unwrap();
    let (path, workspace) = (folder.path().join("store"), folder.path().join("work"));
    let store = Store::create_with_secret(&path, "fuzz", [0; 32]).unwrap();
    std::fs::create_dir(&workspace).unwrap();
    let live = sprag_api::hook::open_live(path.clone(), None).unwrap();
    work(&LocalService::new(live, workspace, Mode::Enforce));
    for run in sprag_live::running(&path).unwrap() {
        sprag_live::file_running(&store, &run.name).unwrap();
    }
    for stored in store.episodes_in(store.episode_ids().unwrap()).unwrap() {
        let episode = store.unpack(&stored).unwrap();
        Packed::of(&episode).unwrap();
        serde_json::to_vec(&episode).unwrap();
    }
}
