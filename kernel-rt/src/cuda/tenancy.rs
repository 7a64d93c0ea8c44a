//! Keeps the calls that wait for every kernel of a context away from resident ones, which would never let them return.
//!
//! Those calls load and unload modules, and free host memory. While a kernel is resident, a load is refused, and what
//! would be freed is kept until the last such kernel ends. Host memory that is kept is used again.

use std::any::Any;
use std::sync::{Arc, PoisonError, RwLock, RwLockWriteGuard};

use cudarc::driver::CudaContext;

use crate::{Error, ErrorKind};

/// Only the contexts that have a resident kernel.
static OCCUPIED: RwLock<Vec<Occupied>> = RwLock::new(Vec::new());

struct Occupied {
    context: Arc<CudaContext>,
    tenants: usize,
    kept: Vec<Box<dyn Any + Send + Sync>>,
}

impl Occupied {
    fn is(&self, context: &CudaContext) -> bool {
        self.context.cu_ctx() == context.cu_ctx()
    }
}

fn occupied() -> RwLockWriteGuard<'static, Vec<Occupied>> {
    OCCUPIED.write().unwrap_or_else(PoisonError::into_inner)
}

/// Stands for a resident kernel, from before its launch until after its end.
pub(super) struct Tenant(Arc<CudaContext>);

impl Tenant {
    pub(super) fn new(context: &Arc<CudaContext>) -> Self {
        let mut all = occupied();
        match all.iter_mut().find(|it| it.is(context)) {
            Some(known) => known.tenants += 1,
            None => all.push(Occupied { context: context.clone(), tenants: 1, kept: Vec::new() }),
        }
        Self(context.clone())
    }
}

impl Drop for Tenant {
    fn drop(&mut self) {
        occupied().retain_mut(|it| {
            it.tenants -= usize::from(it.is(&self.0));
            it.tenants > 0
        });
    }
}

/// Runs `load` while no kernel is resident.
pub(super) fn while_vacant<T>(context: &CudaContext, load: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    let all = OCCUPIED.read().unwrap_or_else(PoisonError::into_inner);
    if all.iter().any(|it| it.is(context)) {
        let why = "CUDA cannot load a kernel while another is resident: pass it to `Device::load` before that starts";
        return Err(Error::new(ErrorKind::Unavailable, why));
    }
    load()
}

/// Something whose drop waits for every kernel of its context, and so is put off until none is resident.
pub(super) struct Lodged<T: Any + Send + Sync> {
    context: Arc<CudaContext>,
    content: Option<T>,
}

impl<T: Any + Send + Sync> Lodged<T> {
    pub(super) fn new(context: &Arc<CudaContext>, content: T) -> Self {
        Self { context: context.clone(), content: Some(content) }
    }

    /// Takes back one that was dropped and is still kept.
    pub(super) fn reclaim(context: &Arc<CudaContext>, fits: impl Fn(&T) -> bool) -> Option<Self> {
        let mut all = occupied();
        let kept = &mut all.iter_mut().find(|it| it.is(context))?.kept;
        let position = kept.iter().position(|it| it.downcast_ref().is_some_and(&fits))?;
        Some(Self::new(context, *kept.swap_remove(position).downcast().ok()?))
    }
}

impl<T: Any + Send + Sync> std::ops::Deref for Lodged<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.content.as_ref().expect("only a drop takes it")
    }
}

impl<T: Any + Send + Sync> Drop for Lodged<T> {
    fn drop(&mut self) {
        // The lock is held to the end, so that no kernel starts in between.
        let (mut all, content) = (occupied(), self.content.take());
        if let Some((known, content)) = all.iter_mut().find(|it| it.is(&self.context)).zip(content) {
            known.kept.push(Box::new(content));
        }
    }
}
